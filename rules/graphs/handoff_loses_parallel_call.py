"""A handoff answers only its own call, and the model may make several in one reply.

## Why it matters
A tool's `Command` for the parent graph ends its agent on the spot, and the results of the other calls are lost. The
next agent gets the whole reply with one result: most providers answer with status 400, and `create_react_agent` raises.
One call at a time works, which hides the fault until the model makes two.

## Example
```python
@tool
def to_loans(runtime: ToolRuntime) -> Command:
    done = ToolMessage("Handed over.", tool_call_id=runtime.tool_call_id)
    return Command(graph=Command.PARENT, goto="loans", update={"messages": [*runtime.state["messages"], done]})


teller = create_agent("openai:gpt-4.1", [balance, to_loans])
```

## Use instead
```python
model = init_chat_model("openai:gpt-4.1", model_kwargs={"parallel_tool_calls": False})
teller = create_agent(model, [balance, to_loans])
```

## When it runs
It reads the user's own tools, knows those of langgraph-swarm, and also reports a node that answers only
`tool_calls[0]`. It stays quiet for a model with one tool or with parallel calls off, where the tool or a hook on either
side deals with the other calls, and if the next node does not send the whole history.
"""

from collections.abc import Iterator

from stacklint import Finding, Severity, Snapshot, rule
from stacklint.kit.graphs.handoffs import broken_handoffs
from stacklint.snapshot import Graph


@rule(Severity.WARNING)
def handoff_loses_parallel_call(graph: Graph, snapshot: Snapshot) -> Iterator[Finding]:
    reported = set()
    for handoff in broken_handoffs(graph, snapshot):
        if handoff.fault == "parallel" and (caller := handoff.caller) and caller.route not in reported:
            reported.add(caller.route)
            yield Finding(
                f"if `{caller.name}` makes two calls in one reply, `{handoff.sender}` leaves one without its result",
                at=caller.place.labelled("its model may make parallel calls"),
                related=[
                    handoff.place.labelled("this hands over one result"),
                    handoff.receiver.place.labelled(f"`{handoff.receiver.name}` then sends that to a model"),
                ],
                help="set `parallel_tool_calls=False` on the model, or give each call of the reply a result",
                subject=handoff.sender,
            )
