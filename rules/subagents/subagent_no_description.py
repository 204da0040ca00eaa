"""A subagent has a blank description.

## Why it matters
The description is all that the parent's model knows about a subagent. The `task` tool lists `- name:` followed by
nothing, or by `None`, so the model cannot tell when to delegate. A spec without the key raises `KeyError`.

## Example
```python
researcher = {"name": "researcher", "description": "", "system_prompt": "Cite everything."}
```

## Use instead
```python
researcher = {"name": "researcher", "description": "Collects sources on a topic.", "system_prompt": "Cite everything."}
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, View, rule
from stacklint.kit.queries.specs import crashed_on_missing, unknown_keys


@rule(Severity.WARNING, needs=View.DECLARED)
def subagent_no_description(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    spec = agent.delegation
    if spec is None or (spec.description or "").strip() or "description" in unknown_keys(spec).values():
        return
    crashed = "description" not in spec.keys and crashed_on_missing(snapshot, agent, "description")
    entry = f"- {spec.name}: {spec.description}".strip()
    yield Finding(
        f"the subagent `{spec.name}` has no description",
        at=spec.place.argument("description"),
        notes=["building the agent raises `KeyError`" if crashed else f"the model is told only `{entry}`"],
        help="add a `description` that says when to delegate to it",
        severity=Severity.ERROR if crashed else None,
        explains_crash=crashed,
    )
