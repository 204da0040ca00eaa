"""A hook hands over a value that the agent's checkpointer cannot save.

## Why it matters
A checkpointer saves every state update, every message and the value of every `interrupt`, private state included. An
ordinary object, a connection or a view of a dict raises `TypeError` there and ends the run. Without a checkpointer the
same code works, so this tends to show only in production.

## Example
```python
class ScratchState(AgentState):
    scratch: NotRequired[Annotated[sqlite3.Connection, PrivateStateAttr]]
```

## Use instead
```python
class ScratchState(AgentState):
    scratch: NotRequired[Annotated[sqlite3.Connection, UntrackedValue, PrivateStateAttr]]
```
What must outlive the run belongs in plain data, a dataclass or a Pydantic model.

## When it runs
With `--rehearse`, on an agent that has a checkpointer. The checkpointer's own serializer decides.
"""

from collections.abc import Iterator

from stacklint import Finding, Severity, Snapshot, rule
from stacklint.kit import rehearsed_faults


@rule(Severity.ERROR)
def state_not_serializable(snapshot: Snapshot) -> Iterator[Finding]:
    for agent, fault, notes in rehearsed_faults(snapshot, "unsaved"):
        what = {"": "the value of this interrupt", "messages": "this message"}.get(fault.subject)
        untracked = "" if what else "; or mark the key `UntrackedValue`, if it need not outlive the run"
        yield Finding(
            f"the checkpointer cannot save {what or f'the state key `{fault.subject}`'}",
            at=fault.place.labelled(f"`{fault.middleware}.{fault.hook}` hands it over here"),
            related=fault.related,
            notes=[fault.detail, *notes],
            help=f"use plain data, a dataclass or a Pydantic model{untracked}",
            agent=agent,
        )
