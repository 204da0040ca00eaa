"""A handoff gives the next agent a tool call without its result, or a result without its call.

## Why it matters
A tool's `Command` for the parent graph ends its agent on the spot. The parent gets the command's update, and nothing
else that happened inside. So a result alone arrives without the reply that called for it. And where the reply is handed
over, with a second call in it, the result of that call is lost. The next agent fails on such a history: providers
answer with status 400, and `create_react_agent` raises. If the thread is saved, so does every later turn.

## Example
```python
@tool
def to_loans(runtime: ToolRuntime) -> Command:
    done = ToolMessage("Handed over.", tool_call_id=runtime.tool_call_id)
    return Command(graph=Command.PARENT, goto="loans", update={"messages": [done]})
```

## Use instead
```python
    return Command(graph=Command.PARENT, goto="loans", update={"messages": [*runtime.state["messages"], done]})
```
Turn parallel calls off too, with `parallel_tool_calls=False`.

## When it runs
It reads the user's own tools, knows those of langgraph-swarm, and also reports a node whose reply goes straight to
another agent when it holds a call. The loss of a parallel call is a warning, and needs an agent with a second tool. It
stays quiet if the next node does not send the whole history, or if a hook on either side deals with calls or results.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from stacklint import Agent, Finding, Severity, Snapshot, Tool, rule
from stacklint.kit import last_name
from stacklint.kit.graphs.code import UNKNOWN, code_behind
from stacklint.kit.graphs.flow import Step, flow_of
from stacklint.kit.graphs.history import (
    MESSAGES,
    Part,
    has_repairing_hook,
    may_repair,
    messages_in,
    needs_a_call,
    sends_history,
)
from stacklint.kit.graphs.reading import Reading, commands_of, reading_of
from stacklint.kit.graphs.results import Result, update_of
from stacklint.snapshot import Graph, Node, Place

_HELP = {
    "uncalled": 'hand over the reply that made the call too, as in `[*state["messages"], result]`',
    "unanswered": "put a `ToolMessage` with the call's id right after the reply",
    "parallel": "set `parallel_tool_calls=False` on the model, or give each call of the reply a result",
}


@dataclass(frozen=True)
class _Handoff:
    place: Place
    parts: list[Part]
    targets: list[str]
    """Empty if they cannot be read."""
    handles_calls: bool = False


@rule(Severity.ERROR)
def handoff_breaks_history(graph: Graph, snapshot: Snapshot) -> Iterator[Finding]:
    reading = reading_of(graph, snapshot)
    channel = graph.key(MESSAGES)
    reducer = reading.project.body_of(channel.reducer_function) if channel and channel.reducer_function else None
    if channel is None or (reducer and may_repair(reducer.walk())):
        return
    for node in graph.nodes:
        for inner in reading.inner(node) if node.kind != "tools" else ():
            yield from _by_tools(reading, node, inner)
        yield from _by_edges(reading, node)


def _by_tools(reading: Reading, node: Node, inner: Graph | Agent) -> Iterator[Finding]:
    if isinstance(inner, Agent):
        tools, callers = inner.user_tools, [inner]
    else:
        tools, callers = tuple(tool for each in inner.nodes for tool in each.tools), list(inner.agents)
    reported = set()
    for tool in tools:
        caller = next((each for each in callers if each.request and each.request.tool(tool.name)), None)
        for handoff in _handoffs(reading, tool) if caller else ():
            fault = _fault(handoff.parts)
            if fault == "parallel" and (handoff.handles_calls or not _calls_several(reading, inner, caller)):
                continue
            key = (fault, None if fault == "parallel" else handoff.place)
            if fault and key not in reported and (receiver := _receiver(reading, node, handoff)):
                reported.add(key)
                yield _finding(fault, inner, tool, handoff, receiver)


def _handoffs(reading: Reading, tool: Tool) -> Iterator[_Handoff]:
    made = reading.project.value_at(tool.place.sites) if tool.definition is None else None
    if made and any(name.startswith("langgraph_swarm") for name in made.library_names()):
        names = [name for each in made.keyword_values("agent_name") for name in each.strings()]
        yield _Handoff(made.place(), ["history", "result"], names)
    for result in (each for each in commands_of(tool, reading.snapshot) if each.is_for_parent):
        targets = [target for choice in result.choices for target in choice]
        names = [] if any(each.constant is UNKNOWN for each in targets) else [str(each.constant) for each in targets]
        sent = [update_of(result.code, each.payload) for each in targets if each.payload]
        handles_calls = any(last_name(each.node) == "tool_calls" for each in result.code.body.walk())
        for update in sent or [result.update]:
            for parts in messages_in(result.code, update):
                yield _Handoff(result.at.line(), parts, names, handles_calls)


def _fault(parts: list[Part]) -> str | None:
    calls = [index for index, part in enumerate(parts) if part in ("history", "reply")]
    if "unknown" in parts or (calls and "earlier" in parts and "reply" not in parts):
        return None
    if not calls:
        return "uncalled" if "result" in parts else None
    return "parallel" if parts[calls[-1] + 1 :][:1] == ["result"] else "unanswered"


def _calls_several(reading: Reading, inner: Graph | Agent, caller: Agent | None) -> bool:
    request = caller.request if caller else None
    is_possible = request is not None and request.allows_parallel and len(request.tools) > 1
    return is_possible and not has_repairing_hook(reading, inner)


def _receiver(reading: Reading, sender: Node, handoff: _Handoff) -> Node | None:
    """Where the target cannot be read, each node that may be it must be affected."""
    names = handoff.targets or sender.destinations
    others = [each for each in reading.graph.nodes if (each.name in names if names else each is not sender)]
    agents = [each for each in others if each.agent or each.runs]
    affected = [each for each in agents if sends_history(reading, each)]
    return affected[0] if affected and (handoff.targets or len(affected) == len(agents)) else None


def _finding(fault: str, inner: Graph | Agent, tool: Tool, handoff: _Handoff, receiver: Node) -> Finding:
    what = "a result without its call" if fault == "uncalled" else "a call without its result"
    fails = receiver.place.labelled(f"`{receiver.name}` then sends that to a model")
    if fault == "parallel":
        return Finding(
            f"if `{inner.name}` calls `{tool.name}` beside another tool, the handoff leaves {what}",
            at=inner.place.labelled("its model may make several calls in one reply"),
            related=[handoff.place.labelled("this hands over the whole reply, and one result"), fails],
            help=_HELP[fault],
            severity=Severity.WARNING,
            subject=tool.name,
        )
    return Finding(
        f"`{tool.name}` hands over {what}",
        at=handoff.place.labelled("the parent graph gets only these messages"),
        related=[fails],
        help=_HELP[fault],
        subject=tool.name,
    )


def _by_edges(reading: Reading, node: Node) -> Iterator[Finding]:
    """The node saves its model's reply, and the way that is taken for a call leads to no tools."""
    code, request = reading.code.get(node.name), node.agent.request if node.agent else None
    if code is None or request is None or not request.tools:
        return
    for step in flow_of(reading.graph, reading.snapshot).steps_from(node.name):
        receiver = reading.graph.node(step.target)
        results = [each for each in reading.own_results(node) if _may_take(each, step)]
        lists = [parts for each in results for parts in messages_in(code, each.update)]
        is_saved = bool(lists) and all(parts[-1:] == ["reply"] for parts in lists)
        if is_saved and receiver and _needs_a_call(reading, step) and sends_history(reading, receiver):
            yield Finding(
                f"`{node.name}` hands `{receiver.name}` a call without its result",
                at=step.place.labelled("this way is taken when the reply holds a call"),
                related=[receiver.place.labelled(f"`{receiver.name}` then sends that to a model")],
                help=_HELP["unanswered"],
                subject=node.name,
            )
            return


def _may_take(result: Result, step: Step) -> bool:
    return result.goto is None or any(step.chosen in choice for choice in result.choices)


def _needs_a_call(reading: Reading, step: Step) -> bool:
    if step.is_sent:
        return False
    if step.chosen:
        return needs_a_call(step.chosen.written)
    routers = (each for each in reading.graph.routers if each.place == step.place and not step.is_static)
    stock = (
        each for each in routers if each.name.endswith(".tools_condition") and not code_behind(each, reading.snapshot)
    )
    return any((each.targets or {}).get('"tools"') == step.target for each in stock)
