"""The handoffs of a graph that leave a tool call without its result, or a result without its call."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from stacklint.kit.graphs.code import UNKNOWN, Code, Item, code_behind, items_of
from stacklint.kit.graphs.flow import Step, flow_of
from stacklint.kit.graphs.history import (
    MESSAGES,
    Part,
    has_repairing_hook,
    looks_at_all_calls,
    may_repair,
    messages_in,
    needs_a_call,
    sends_history,
)
from stacklint.kit.graphs.reading import Reading, commands_of, reading_of, receiver_of, tools_of
from stacklint.kit.graphs.results import Result, update_of
from stacklint.snapshot import Agent, Graph, Node, Place, Snapshot, Tool
from stacklint.syntax.builders import FunctionNode

Fault = Literal["uncalled", "unanswered", "parallel"]
"""A result lacks its call; a call lacks its result; or a call does only if the same reply holds another."""


@dataclass(frozen=True)
class BrokenHandoff:
    fault: Fault
    sender: str
    """The tool or the node that hands over."""
    place: Place
    receiver: Node
    caller: Agent | None = None
    """The agent whose model makes the call."""


def broken_handoffs(graph: Graph, snapshot: Snapshot) -> Iterator[BrokenHandoff]:
    reading, channel = reading_of(graph, snapshot), graph.key(MESSAGES)
    reducer = reading.project.body_of(channel.reducer_function) if channel and channel.reducer_function else None
    if channel is None or (reducer and may_repair(reducer.walk())):
        return
    for node in graph.nodes:
        for inner in reading.inner(node) if node.kind != "tools" else ():
            yield from _by_inner_tools(reading, node, inner)
        for find in (_by_own_tools, _by_reply, _by_one_result, _by_last_message):
            yield from find(reading, node)


def _by_inner_tools(reading: Reading, node: Node, inner: Graph | Agent) -> Iterator[BrokenHandoff]:
    """A tool of an agent that the node runs returns a `Command` for this graph."""
    callers = [inner] if isinstance(inner, Agent) else list(inner.agents)
    for tool in tools_of(inner):
        caller = next((each for each in callers if each.request and each.request.tool(tool.name)), None)
        for place, parts, targets, code in _handed_over(reading, tool) if caller else ():
            fault = _fault_of(parts)
            if fault == "parallel" and (
                not _calls_several(caller) or (code and looks_at_all_calls(code)) or has_repairing_hook(reading, inner)
            ):
                continue
            if fault and (receiver := _receiver(reading, node, targets, fault)):
                yield BrokenHandoff(fault, tool.name, place, receiver, caller)


def _handed_over(reading: Reading, tool: Tool) -> Iterator[tuple[Place, list[Part], list[str], Code | None]]:
    made = reading.project.value_at(tool.place.sites) if tool.definition is None else None
    if made and any(name.startswith("langgraph_swarm") for name in made.library_names()):
        names = [name for each in made.keyword_values("agent_name") for name in each.strings()]
        yield made.place(), ["history", "result"], names, None
    for result in (each for each in commands_of(tool, reading.snapshot) if each.is_for_parent):
        payloads = [target.payload for choice in result.choices for target in choice if target.payload]
        for update in [update_of(result.code, each) for each in payloads] or [result.update]:
            for parts in messages_in(result.code, update):
                yield result.at.line(), parts, _targets_of(result), result.code


def _targets_of(result: Result) -> list[str]:
    """Empty if they cannot be read."""
    constants = [target.constant for choice in result.choices for target in choice]
    return [] if UNKNOWN in constants else list(map(str, constants))


def _fault_of(parts: list[Part]) -> Fault | None:
    calls = [index for index, part in enumerate(parts) if part in ("history", "reply")]
    if "unknown" in parts or "last" in parts:
        return None
    if not calls:
        return "uncalled" if "result" in parts else None
    return "parallel" if parts[calls[-1] + 1 :][:1] == ["result"] else "unanswered"


def _calls_several(caller: Agent | None) -> bool:
    request = caller.request if caller else None
    return request is not None and request.allows_parallel and len(request.tools) > 1


def _receiver(reading: Reading, sender: Node, targets: list[str], fault: Fault) -> Node | None:
    """Where the target cannot be read, each node that may be it must be affected."""
    names = targets or sender.destinations
    others = [each for each in reading.graph.nodes if (each.name in names if names else each is not sender)]
    agents = [each for each in others if each.kind != "tools" and (each.agent or each.runs)]
    affected = [each for each in agents if sends_history(reading, each, lacks_result=fault != "uncalled")]
    return affected[0] if affected and (targets or len(affected) == len(agents)) else None


def _by_own_tools(reading: Reading, node: Node) -> Iterator[BrokenHandoff]:
    """A tool of this graph's own `ToolNode` goes elsewhere, and gives no result."""
    for tool in node.tools:
        for result in commands_of(tool, reading.snapshot):
            is_bare = result.goto and not result.is_for_parent and not result.at.argument("update")
            is_alone = not isinstance(result.at.parent, ast.List)
            if is_bare and is_alone and (receiver := _receiver(reading, node, _targets_of(result), "unanswered")):
                yield BrokenHandoff("unanswered", tool.name, result.at.line(), receiver)


def _by_reply(reading: Reading, node: Node) -> Iterator[BrokenHandoff]:
    """The node saves its model's reply, and the way that is taken for a call leads to no tools."""
    for step in _steps_with_a_call(reading, node):
        if (receiver := reading.graph.node(step.target)) and sends_history(reading, receiver, lacks_result=True):
            yield BrokenHandoff("unanswered", node.name, step.place, receiver, node.agent)
            return


def _steps_with_a_call(reading: Reading, node: Node) -> Iterator[Step]:
    """The steps after which the history ends in a call of the node's own model."""
    code, request = reading.code.get(node.name), node.agent.request if node.agent else None
    if code is None or request is None or not request.tools:
        return
    for step in flow_of(reading.graph, reading.snapshot).steps_from(node.name):
        results = [each for each in reading.own_results(node) if _may_take(each, step)]
        lists = [parts for each in results for parts in messages_in(code, each.update)]
        is_saved = bool(lists) and all(parts[-1:] == ["reply"] for parts in lists)
        is_saved = is_saved and all(_saves_probed_reply(each, node) for each in results)
        if is_saved and not step.is_sent and (request.forces_tool or _needs_a_call(reading, step)):
            yield step


def _saves_probed_reply(result: Result, node: Node) -> bool:
    """Not that of a second call, and not what a parser has made of it."""
    probed = {(site.path, site.end) for site in (node.agent.place.sites if node.agent else ())}
    lists = (origin for entry in result.update.entries if entry.key == MESSAGES for origin in entry.value.origins())
    for call in (each for origin in lists for each in (items_of(origin) or [Item(origin)])[-1].value.origins()):
        if receiver := receiver_of(call):
            ends = (each.at(each.node.right) for each in receiver.origins() if isinstance(each.node, ast.BinOp))
            steps = [step for end in ends for step in end.origins()]
            is_parsed = any(
                isinstance(each.node, ast.Lambda | FunctionNode) or "Parser" in each.called() for each in steps
            )
            if is_parsed or (call.source.path, call.source.site_of(call.node).end) not in probed:
                return False
    return True


def _may_take(result: Result, step: Step) -> bool:
    return result.goto is None or any(step.chosen in choice for choice in result.choices)


def _needs_a_call(reading: Reading, step: Step) -> bool:
    if step.chosen:
        return needs_a_call(step.chosen.written)
    for router in (each for each in reading.graph.routers if each.place == step.place and not step.is_static):
        if code := code_behind(router, reading.snapshot):
            unread = [each for each in code.body.returned if any(one is UNKNOWN for one, _ in code.constants_of(each))]
            return bool(unread) and all(map(needs_a_call, unread))
        return router.name.endswith(".tools_condition") and (router.targets or {}).get('"tools"') == step.target
    return False


def _by_one_result(reading: Reading, node: Node) -> Iterator[BrokenHandoff]:
    """The node, or the one after it, answers the first call of the model's reply and no other."""
    if not _calls_several(node.agent) or node.name not in reading.code:
        return
    routers = [code_behind(each, reading.snapshot) for each in reading.graph.routers if each.source == node.name]
    if any(looks_at_all_calls(each) for each in (reading.code[node.name], *routers) if each):
        return
    flow = flow_of(reading.graph, reading.snapshot)
    for name in dict.fromkeys((node.name, *(step.target for step in _steps_with_a_call(reading, node)))):
        answering, code = reading.graph.node(name), reading.code.get(name)
        for result in reading.own_results(answering) if answering and code and not looks_at_all_calls(code) else ():
            saved: list[Part] = [] if answering is node else ["history"]
            faults = {_fault_of([*saved, *parts]) for parts in messages_in(result.code, result.update)}
            targets = [step.target for step in flow.steps_from(name) if _may_take(result, step)]
            if faults == {"parallel"} and targets and (receiver := _receiver(reading, node, targets, "parallel")):
                yield BrokenHandoff("parallel", name, result.at.line(), receiver, node.agent)


def _by_last_message(reading: Reading, node: Node) -> Iterator[BrokenHandoff]:
    """The node passes on only an agent's last message, which after a tool with `return_direct` is a result."""
    if not any(tool.returns_direct for inner in reading.inner(node) for tool in tools_of(inner)):
        return
    for result in reading.own_results(node) if node.kind == "function" else ():
        lists = messages_in(result.code, result.update)
        steps = flow_of(reading.graph, reading.snapshot).reached_from(node.name)
        is_blind = lists == [["last"]] and not _tests_kind(result.code)
        if is_blind and steps and (receiver := _receiver(reading, node, list(steps), "uncalled")):
            yield BrokenHandoff("uncalled", node.name, result.at.line(), receiver)


def _tests_kind(code: Code) -> bool:
    return may_repair(code.body.walk()) or any(each.called() == "isinstance" for each in code.body.walk())
