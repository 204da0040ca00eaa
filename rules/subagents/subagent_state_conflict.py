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

import ast
from collections.abc import Iterator

from stacklint import Agent, Finding, Place, Severity, Snapshot, View, rule
from stacklint.kit import Body, Value, code_of, user_hooks
from stacklint.snapshot.catalogue import DELEGATING_TOOL

_CARRIERS = ("Command", "dict", "update", "cast")
"""Library calls through which a dict can still reach the state."""


@rule(Severity.WARNING, needs=View.DECLARED)
def subagent_state_conflict(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    parent = snapshot.parent_of(agent)
    if agent.delegation is None or parent is None or DELEGATING_TOOL not in parent.offered_tools:
        return
    for key in agent.delegation.shared_keys:
        if written := _write_of(key.name, agent, snapshot):
            label = "the subagent writes it here"
        elif key.echoed and (written := _write_of(key.name, parent, snapshot)):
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


def _write_of(key: str, agent: Agent, snapshot: Snapshot) -> Place | None:
    values = (value for body in _writers(agent, snapshot) for value in body.walk())
    keys = (written for value in values for written in _keys_set_by(value))
    return next((written.place() for written in keys if key in _names(written) and not _is_dropped(written)), None)


def _writers(agent: Agent, snapshot: Snapshot) -> Iterator[Body]:
    yield from (hook.body for hook in user_hooks(agent, snapshot))
    for node in agent.delegation.nodes if agent.delegation else ():
        yield from code_of(node, snapshot)
    for tool in agent.tools.values():
        code = code_of(tool.definition, snapshot)
        # A tool's own return value is text for the model. Only a `Command` reaches the state.
        if any(value.called() == "Command" for body in code for value in body.walk()):
            yield from code


def _keys_set_by(value: Value) -> list[Value]:
    match value.node:
        case ast.Dict(keys=keys):
            return [value.at(key) for key in keys if key]
        case ast.Subscript(slice=key, ctx=ast.Store()):
            return [value.at(key)]
        case ast.Call(keywords=keywords) if value.called() in ("dict", "update"):
            return [value.at(keyword) for keyword in keywords]
    return []


def _names(key: Value) -> list[str]:
    return [key.node.arg or ""] if isinstance(key.node, ast.keyword) else key.strings()


def _is_dropped(key: Value) -> bool:
    """Whether the key's dict is only handed to a log, a serializer or the like."""
    calls = (key.at(above) for above in key.ancestors() if isinstance(above, ast.Call))
    return any(
        call.called() not in _CARRIERS and (isinstance(call.parent, ast.Expr) or not call.callee()) for call in calls
    )
