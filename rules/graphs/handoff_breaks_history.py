"""A handoff gives the next agent a tool call without its result, or a result without its call.

## Why it matters
A tool's `Command` for the parent graph ends its agent on the spot. The parent gets the command's update, and nothing
else that happened inside, so a result alone arrives without the reply that called for it. The next agent fails on such
a history: most providers answer with status 400. If the thread is saved, so does every later turn.

## Example
```python
@tool
def to_loans(runtime: ToolRuntime) -> Command:
    done = ToolMessage("Handed over.", tool_call_id=runtime.tool_call_id)
    return Command(graph=Command.PARENT, goto="loans", update={"messages": [done]})
```

## Use instead
```python
@tool
def to_loans(runtime: ToolRuntime) -> Command:
    done = ToolMessage("Handed over.", tool_call_id=runtime.tool_call_id)
    return Command(graph=Command.PARENT, goto="loans", update={"messages": [*runtime.state["messages"], done]})
```

## When it runs
It also reports a tool's `goto` without a result, a node whose reply goes straight to another agent when it holds a
call, and a node that passes on only the last message of an agent with a `return_direct` tool. It stays quiet if the
next node does not send the whole history, or if a hook or the reducer deals with calls or results.
"""

from collections.abc import Iterator

from stacklint import Finding, Severity, Snapshot, rule
from stacklint.kit.graphs.handoffs import broken_handoffs
from stacklint.snapshot import Graph

_WHAT_AND_ADVICE = {
    "uncalled": ("a result without its call", "hand over the reply that made the call too, right before the result"),
    "unanswered": ("a call without its result", "put a `ToolMessage` with the call's id right after the reply"),
}


@rule(Severity.ERROR)
def handoff_breaks_history(graph: Graph, snapshot: Snapshot) -> Iterator[Finding]:
    broken = {(each.fault, each.place): each for each in broken_handoffs(graph, snapshot) if each.fault != "parallel"}
    for handoff in broken.values():
        what, advice = _WHAT_AND_ADVICE[handoff.fault]
        yield Finding(
            f"`{handoff.sender}` hands over {what}",
            at=handoff.place,
            related=[handoff.receiver.place.labelled(f"`{handoff.receiver.name}` then sends that to a model")],
            help=advice,
            subject=handoff.sender,
        )
