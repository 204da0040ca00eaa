"""A compiled subagent needs or writes a state key that does not pass between it and its parent.

## Why it matters
`task` hands a subagent the parent's state, and merges the result back. A key gets through only if both states declare
it, and LangGraph drops any other without a word, also from the input of a run. So the subagent ends the run with a
`KeyError`, or works with a default, or its result never arrives.

A key that the subagent keeps for itself is fine. A lost result is reported only if the parent's code, or its caller,
reads it.

## Example
```python
class SurveyState(MessagesState):
    region: str

surveyor = StateGraph(SurveyState).add_node(survey).add_edge(START, "survey").compile()
create_deep_agent(model, subagents=[CompiledSubAgent(name="surveyor", description="...", runnable=surveyor)])
```

## Use instead
```python
class DeskState(DeepAgentState):
    region: str

create_deep_agent(model, subagents=[...], state_schema=DeskState)
```
"""

import ast
from collections.abc import Iterator

from stacklint import Agent, Finding, Place, Severity, Snapshot, Unsure, View, rule
from stacklint.kit import Value, calls_on, occurrences
from stacklint.kit.code.state_keys import node_bodies, read_from, reads_of, write_of
from stacklint.kit.excuses.relevance import RUNNING
from stacklint.snapshot.catalogue import DELEGATING_TOOL
from stacklint.snapshot.subagent import Barrier, UnsharedKey


@rule(Severity.WARNING, needs=View.DECLARED)
def subagent_state_not_shared(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    parent = snapshot.parent_of(agent)
    if agent.delegation is None or parent is None or DELEGATING_TOOL not in parent.offered_tools:
        return
    for key in agent.delegation.unshared_keys:
        written = write_of(key.name, agent, snapshot)
        if key.inwards and not written:
            yield from _never_given(key, key.inwards, agent, parent, snapshot)
        elif key.outwards and written and (read := _read_by_parent(key.name, parent, snapshot)):
            places = [written.labelled("the subagent writes it here"), read.place("and it is read here")]
            yield _finding(
                f"writes the state key `{key.name}`, which never reaches its parent",
                key,
                key.outwards,
                agent,
                parent,
                places,
            )


def _never_given(
    key: UnsharedKey, barrier: Barrier, agent: Agent, parent: Agent, snapshot: Snapshot
) -> Iterator[Finding | Unsure]:
    if not (reads := list(reads_of(key.name, agent, snapshot))):
        return
    is_tested = any(
        isinstance(each.parent, ast.Compare)
        for each in occurrences(snapshot, key.name)
        if isinstance(each.node, ast.Constant)
    )
    raising = [] if key.has_default or is_tested else list(filter(_raises, reads))
    given = _given_to_parent(key.name, parent, snapshot)
    # Code that makes do without a private key is what its author wanted.
    if not raising and (given is None or barrier == "private"):
        return
    if writer := _possible_writer(key.name, agent, snapshot):
        yield Unsure(f"this may write the state key `{key.name}`", at=writer.line())
        return
    places = [(raising or reads)[0].place("this raises" if raising else "the subagent reads it here")]
    places += [given.labelled("the parent gets it here")] if given else []
    yield _finding(f"needs the state key `{key.name}`, which never reaches it", key, barrier, agent, parent, places)


def _raises(read: Value) -> bool:
    """Not under a condition, which may hold only when the key is there."""
    is_conditional = any(
        isinstance(above, ast.If | ast.IfExp | ast.BoolOp)
        and read.node not in ast.walk(getattr(above, "test", ast.Pass()))
        for above in read.ancestors()
    )
    return not (
        isinstance(read.node, ast.Call) or is_conditional or read.catcher("KeyError", "LookupError", "Exception")
    )


def _runs(parent: Agent, snapshot: Snapshot) -> list[Value]:
    return [method.at(method.parent) for method in calls_on(parent, snapshot, *RUNNING) if method.is_called]


def _given_to_parent(key: str, parent: Agent, snapshot: Snapshot) -> Place | None:
    inputs = filter(None, (run.argument("input", 0) for run in _runs(parent, snapshot)))
    given = (entry.written.place() for each in inputs for entry in each.entries() if entry.key == key)
    return next(given, None) or write_of(key, parent, snapshot)


def _read_by_parent(key: str, parent: Agent, snapshot: Snapshot) -> Value | None:
    """In its own code, or from the result of a run. A tool that both agents have may be for the subagent's use."""
    below = {
        each.node
        for subagent in parent.subagents
        if not subagent.automatic
        for each in reads_of(key, subagent, snapshot)
    }
    if read := next((each for each in reads_of(key, parent, snapshot) if each.node not in below), None):
        return read
    runs = {run.node for run in _runs(parent, snapshot)}
    for read in (each.at(each.parent) for each in occurrences(snapshot, key)):
        if (owner := read_from(read, key)) and any(origin.node in runs for origin in owner.origins()):
            return read
    return None


def _possible_writer(key: str, agent: Agent, snapshot: Snapshot) -> Value | None:
    """A node that returns what we cannot read, or a dict with the key that an unread node or a `Send` may return."""
    for returned in (each for body in node_bodies(agent, snapshot) for each in body.returned):
        for part in returned.parts():
            is_read = isinstance(part.node, ast.Dict | ast.Constant | ast.arg) or part.called() in ("dict", "Command")
            if not is_read or any(entry.key is None for entry in part.entries()):
                return returned
    has_unread = not agent.assembled and agent.delegation is not None and agent.delegation.has_other_nodes
    for each in occurrences(snapshot, key):
        calls = {each.at(above).called() for above in each.ancestors()}
        if isinstance(each.parent, ast.Dict) and ("Send" in calls or (has_unread and calls.isdisjoint(RUNNING))):
            return each
    return None


def _finding(
    what: str, key: UnsharedKey, barrier: Barrier, agent: Agent, parent: Agent, places: list[Place]
) -> Finding:
    if barrier == "private":
        at, advice = key.declaration.labelled("it is private to each agent"), "remove `PrivateStateAttr` from the key"
    else:
        lacking = parent if barrier == "parent" else agent
        at = lacking.setting("state_schema").labelled(f"the state of `{lacking.name}` does not take `{key.name}`")
        advice = f"declare `{key.name}` in the {barrier}'s state too" + (
            ", and pass that class as `state_schema=`" if lacking.assembled else ", and in its input and output schemas"
        )
        places = [*places, key.declaration.labelled("declared here")]
    return Finding(f"the subagent `{agent.name}` {what}", at=at, related=places, help=advice, subject=key.name)
