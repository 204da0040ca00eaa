"""A `task` description has a placeholder that deepagents will not fill.

## Why it matters
Only the exact text `{available_agents}` is replaced with the list of subagents. A look-alike such as
`<available_agents>` or `{available_subagents}` reaches the model as it is. And once the real placeholder is present,
the whole text goes through `str.format`, so any other brace raises while the agent is built.

## Example
```python
HarnessProfile(tool_description_overrides={"task": "Delegate to one of:\\n<available_agents>"})
```

## Use instead
```python
HarnessProfile(tool_description_overrides={"task": "Delegate to one of:\\n{available_agents}"})
```
Double every other brace: `{{"subagent_type": "researcher"}}`.
"""

import re
from collections.abc import Iterator

from stacklint import Agent, Finding, Fix, Severity, Snapshot, View, rule
from stacklint.kit import TaskOverride, listed, task_override
from stacklint.snapshot.catalogue import DELEGATING_TOOL

_NAME = r"\s*(?:available[ _-]?(?:sub[ _-]?)?agent\w*|(?:sub_?|other_)?agent(?:s|s?_(?:list|types|names)))\s*"
_LOOK_ALIKE = re.compile(rf"\$?\{{+{_NAME}\}}+|<{_NAME}/?>|\[+{_NAME}\]+|%\({_NAME}\)s|\$available_\w+", re.IGNORECASE)

_PLACEHOLDER = "{available_agents}"


@rule(Severity.ERROR, needs=View.DECLARED, supersedes=["task-missing-placeholder"])
def task_bad_placeholder(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    override = task_override(agent, snapshot)
    if override is None:
        return
    try:
        filled = override.text.format(available_agents="\0") if _PLACEHOLDER in override.text else override.text
    except (KeyError, IndexError, ValueError, AttributeError) as error:
        if not agent.assembled:
            yield _stray_brace(override, error, snapshot)
        return
    offered = agent.assembled and DELEGATING_TOOL in agent.offered_tools
    if offered and "\0" not in filled and (match := _LOOK_ALIKE.search(override.text)):
        yield from _unfilled(agent, override, match[0])


def _stray_brace(override: TaskOverride, error: Exception, snapshot: Snapshot) -> Finding:
    return Finding(
        "this `task` description has a brace that is not the placeholder, so the agent cannot be built",
        at=override.place.labelled(f"`str.format` raises {type(error).__name__}: {error}"),
        help=f"double every brace except those of `{_PLACEHOLDER}`",
        explains_crash=snapshot.crash is not None and snapshot.crash.type == type(error).__name__,
    )


def _unfilled(agent: Agent, override: TaskOverride, look_alike: str) -> Iterator[Finding]:
    unnamed = override.unnamed
    names = [subagent.name for subagent in agent.subagents]
    # Tags around a list that was written by hand are no placeholder.
    if (
        look_alike.startswith("<")
        and f"</{look_alike[1:]}" in override.text
        and any(name in override.text for name in names)
    ):
        return
    rest = override.text.replace(look_alike, "")
    is_closed = f"</{look_alike[1:]}" in rest
    fix = Fix(f"write `{_PLACEHOLDER}`", safe=True).replace_text(override.place, look_alike, _PLACEHOLDER)
    yield Finding(
        f"`{look_alike}` is not a placeholder, so the model gets it unfilled",
        at=override.place.text(look_alike).labelled("the list of subagents should stand here"),
        notes=[f"the request never names {listed(unnamed)}"] if unnamed else [],
        help=f"write `{_PLACEHOLDER}`",
        severity=Severity.WARNING if agent.request and not unnamed else None,
        fix=None if is_closed or "{" in rest or "}" in rest else fix,
    )
