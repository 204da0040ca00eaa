"""A `SKILL.md` cannot be parsed, so its skill is skipped.

## Why it matters
The loader needs YAML frontmatter with a `name` and a `description` at the very start of the file. Otherwise it
logs one line and goes on, and the model never hears of the skill. The usual causes are missing frontmatter, a
value with an unquoted `: `, and the byte order mark that some editors add.

## Example
```markdown
---
name: release-notes
description: Use when: a release is due
---
```

## Use instead
```markdown
---
name: release-notes
description: "Use when: a release is due"
---
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, rule


@rule(Severity.ERROR)
def skill_invalid(agent: Agent) -> Iterator[Finding]:
    for source in agent.context.skill_sources:
        for skill in source.skipped if source.status == "found" else ():
            yield Finding(
                f"the skill `{skill.path}` is skipped, because it {skill.reason}",
                at=source.place.labelled("it is in this source"),
                notes=[f"the source is read from {source.backend.label}"],
                help=skill.remedy,
                subject=source.path,
            )
