"""Subagents that run in parallel write the same state key of their parent, which has no reducer.

## Why it matters
When a subagent finishes, its state is merged into its parent's. A key without a reducer takes one value in a step,
so two `task` calls in one reply end the run with `InvalidUpdateError`. One call at a time works, which hides the
fault until the model decides to work in parallel. Older releases of deepagents hand back even the keys that the
subagent did not change.

## Example
```python
class SessionState(AgentState):
    session_id: NotRequired[str]
```

## Use instead
```python
class SessionState(AgentState):
    session_id: NotRequired[Annotated[str, PrivateStateAttr]]
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, View, rule
from stacklint.kit.code.state_keys import write_of
from stacklint.snapshot.catalogue import DELEGATING_TOOL


@rule(Severity.WARNING, needs=View.DECLARED)
def subagent_state_conflict(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    parent = snapshot.parent_of(agent)
    if agent.delegation is None or parent is None or DELEGATING_TOOL not in parent.offered_tools:
        return
    for key in agent.delegation.shared_keys:
        if written := write_of(key.name, agent, snapshot):
            label = "the subagent writes it here"
        elif key.echoed and (written := write_of(key.name, parent, snapshot)):
            label = "written here, and handed back unchanged by every subagent"
        else:
            continue
        yield Finding(
            f"the state key `{key.name}` has no reducer, so parallel subagents cannot both return it",
            at=key.declaration or written,
            related=[written.labelled(label)] if key.declaration else [],
            notes=[f"two `task` calls in one reply raise `InvalidUpdateError` ({agent.route_to()})"],
            help="give it a reducer, as in `Annotated[T, lambda old, new: new]`, "
            "or keep it to each agent with `Annotated[T, PrivateStateAttr]`",
            subject=key.name,
        )
