"""A skills source names one skill instead of the folder that holds skills.

## Why it matters
The loader looks for `SKILL.md` in each folder *inside* a source. Given a skill's own folder, or its `SKILL.md`, it
finds none, and the agent runs without the skill.

The parent folder loads every skill in it. To give an agent only some skills, group them in a folder of their own.

## Example
```python
create_deep_agent(model, backend=backend, skills=["/skills/release-notes/"])
```

## Use instead
```python
create_deep_agent(model, backend=backend, skills=["/skills/"])
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Fix, Severity, rule
from stacklint.kit import listed
from stacklint.snapshot.context import SkillSource


@rule(Severity.ERROR)
def skills_path_is_skill(agent: Agent) -> Iterator[Finding]:
    for source in agent.context.skill_sources:
        if source.status == "is-skill":
            yield Finding(
                f"no skill loads from `{source.path}`, because it {source.reason}",
                at=source.place.labelled("a source is the folder above its skills"),
                notes=[
                    f"{agent.route_to()} loads only what matches `<source>/<skill>/SKILL.md`",
                    *(f"`{skill.path}` would still be skipped, because it {skill.reason}" for skill in source.skipped),
                ],
                help=_next_step(source),
                subject=source.path,
                fix=_fix(source, agent),
            )


def _next_step(source: SkillSource) -> str:
    if source.suggestion is None:
        return "move the backend's root up, so that the source can name the folder above the skill"
    if source.siblings:
        return (
            f"use `{source.suggestion}`, which also holds {listed(source.siblings)}; "
            "or move the skill into a folder of its own, and name that"
        )
    return f"use `{source.suggestion}`"


def _fix(source: SkillSource, agent: Agent) -> Fix | None:
    """The fix is safe only if the parent folder gives the agent no skill that it was not meant to have."""
    listed_already = any(
        other.path.rstrip("/") == (source.suggestion or "").rstrip("/") for other in agent.context.skill_sources
    )
    if source.suggestion is None or listed_already:
        return None
    fix = Fix(f"use `{source.suggestion}`", safe=not source.siblings)
    return fix.replace_string(source.place, source.path, source.suggestion)
