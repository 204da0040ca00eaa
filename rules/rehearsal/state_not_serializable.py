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
With `--rehearse`, on an agent that has a checkpointer. The checkpointer's own serializer decides. One that you
wrote or configured also gets 40 short turns, and is reported if it raises or loses the messages.
"""

from collections.abc import Iterator

from stacklint import Finding, Severity, Snapshot, rule
from stacklint.kit import rehearsed_faults


@rule(Severity.ERROR)
def state_not_serializable(snapshot: Snapshot) -> Iterator[Finding]:
    for agent, fault, notes in rehearsed_faults(snapshot, "unsaved"):
        if fault.cause == "serializer":
            yield Finding(
                str(fault),
                at=fault.place.labelled("the same turns pass without this serializer"),
                notes=notes,
                help="hand every value that it does not know on to `JsonPlusSerializer`, in both directions",
                agent=agent,
            )
            continue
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
