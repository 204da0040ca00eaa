"""A `task` description without `{available_agents}` leaves the model with no list of subagents.

## Why it matters
deepagents writes the names and descriptions of the subagents where the placeholder stands. From 0.7 on that is the
only place in the request that names them, so without it the model has to guess a `subagent_type`.

## Example
```python
HarnessProfile(tool_description_overrides={"task": "Hand a job to a specialist."})
```

## Use instead
```python
HarnessProfile(tool_description_overrides={"task": "Hand a job to a specialist:\\n{available_agents}"})
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Fix, Severity, Snapshot, View, rule
from stacklint.kit import TaskOverride, listed, task_override

_PLACEHOLDER = "{available_agents}"


@rule(Severity.ERROR, needs=View.SENT)
def task_missing_placeholder(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    override = task_override(agent, snapshot)
    if override and _PLACEHOLDER not in override.text and (unnamed := override.unnamed):
        yield Finding(
            f"this `task` description has no `{_PLACEHOLDER}`, so the model is not told which subagents exist",
            at=override.place.labelled("it replaces the text that lists them"),
            notes=[f"the request never names {listed(unnamed)}"],
            help=f"add `{_PLACEHOLDER}` where the list belongs",
            fix=_append_placeholder(override),
        )


def _append_placeholder(override: TaskOverride) -> Fix | None:
    # The placeholder turns the text into a format string, in which any other brace would raise.
    if "{" in override.text or "}" in override.text:
        return None
    return Fix("append the list of subagents", safe=True).append_text(
        override.place, f"\n\nAvailable agents:\n{_PLACEHOLDER}"
    )
