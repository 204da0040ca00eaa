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
from stacklint.kit import nearest
from stacklint.snapshot import Delegation


@rule(Severity.WARNING, needs=View.DECLARED)
def subagent_no_description(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    spec = agent.delegation
    if spec is None or (spec.description or "").strip() or _is_misspelt(spec):
        return
    parent, crash = snapshot.parent_of(agent), snapshot.crash
    is_unbuilt = "description" not in spec.keys and parent is not None and not parent.assembled
    crashed = is_unbuilt and crash is not None and crash.is_missing_key("description")
    entry = f"- {spec.name}: {spec.description}".strip()
    yield Finding(
        f"the subagent `{spec.name}` has no description",
        at=spec.place.argument("description"),
        notes=["building the agent raises `KeyError`" if crashed else f"the model is told only `{entry}`"],
        help="add a `description` that says when to delegate to it",
        severity=Severity.ERROR if crashed else None,
        explains_crash=crashed,
    )


def _is_misspelt(spec: Delegation) -> bool:
    """Whether the description stands under another key, which is for `subagent-unknown-key` to say."""
    others = [key for key in spec.keys if spec.known_keys and key not in spec.known_keys]
    return "description" not in spec.keys and ("desc" in others or nearest("description", others) is not None)
