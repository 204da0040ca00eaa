"""Two subagents of one agent have the same name.

## Why it matters
The model picks a subagent by name. Before deepagents 0.7.12 the last one silently wins, although the model is told
about both, so work meant for the first goes to the second. Later releases raise when the agent is built.

## Example
```python
subagents = [
    {"name": "researcher", "description": "Collects sources.", "system_prompt": "Collect sources."},
    {"name": "researcher", "description": "Checks claims.", "system_prompt": "Check the claims."},
]
```

## Use instead
```python
subagents = [
    {"name": "researcher", "description": "Collects sources.", "system_prompt": "Collect sources."},
    {"name": "fact-checker", "description": "Checks claims.", "system_prompt": "Check the claims."},
]
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, View, rule
from stacklint.snapshot import Delegation


@rule(Severity.ERROR, needs=View.DECLARED)
def subagent_duplicate_name(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    crash = snapshot.crash
    raised = not agent.assembled and crash is not None and _is_about_duplicates(crash.message)
    effect = "deepagents refuses to build the agent" if raised else "only the last of them can be reached"
    # Remote subagents are started with other tools than `task`, so their names are apart.
    seen: dict[tuple[str, bool], Delegation] = {}
    for subagent in agent.subagents:
        spec = None if subagent.automatic else subagent.delegation
        if spec is None or spec.name is None:
            continue
        first = seen.setdefault((spec.name, subagent.kind == "remote"), spec)
        if first is not spec:
            yield Finding(
                f"two subagents are named `{spec.name}`",
                at=spec.place.argument("name"),
                related=[first.place.argument("name").labelled("the first of that name")],
                notes=[effect],
                help="rename one of them, or remove the copy",
                explains_crash=raised,
            )


def _is_about_duplicates(message: str) -> bool:
    return message.startswith("Duplicate") and "subagent name" in message
