"""How far a call of each tool gets in a graph of the user's own."""

import contextlib
import fnmatch
import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import START, StateGraph

from stacklint.snapshot import Agent, Graph, Node, Problem, Trial
from stacklint.worker.describe.graph import function_in
from stacklint.worker.guard.stops import probe_graph
from stacklint.worker.library.classes import is_a
from stacklint.worker.load.made_up.arguments import made_up_fields
from stacklint.worker.load.made_up.confinement import may_make_up
from stacklint.worker.probe.nodes import GREETING, code_of
from stacklint.worker.probe.proof.calls import Surroundings
from stacklint.worker.probe.proof.constants import Changes
from stacklint.worker.probe.proof.hooks import understood
from stacklint.worker.probe.proof.inputs import bodies_of
from stacklint.worker.probe.proof.reachable import Reachable
from stacklint.worker.probe.proof.statements import Evaluator
from stacklint.worker.probe.proof.values import Unknown
from stacklint.worker.probe.rebuild import Invocation, with_default_context
from stacklint.worker.runtime.state import current

_WRAPPERS = ("wrap_tool_call", "awrap_tool_call")
_JUMPS = ("Command", "Send")


def with_trials(graph: Graph, builder: Any, invocation: Invocation) -> Graph:
    """A trial goes to the node whose model is offered the tool, or else to the node that runs it."""
    routes = _Routes(graph, builder, invocation)
    trials: dict[str, list[Trial]] = {node.name: [] for node in graph.nodes}
    for node in graph.nodes:
        for tool, arguments in _wanted(routes.tools_run_by(node)):
            callers = [each for each in graph.nodes if each.agent and tool in each.agent.offered_tools]
            trials[(callers or [node])[0].name].append(replace(routes.trial(node, tool, arguments), call=arguments))
    tried = {trial.tool for own in trials.values() for trial in own}
    for node in graph.nodes:
        offered = (name for name in (node.agent.offered_tools if node.agent else ()) if name not in tried)
        doubt = Problem("no `ToolNode` has it, so the provider or other code runs it", place=node.place, kind="node")
        trials[node.name] += [Trial(tool, doubt=doubt, call=arguments) for tool, arguments in _wanted(list(offered))]
    return replace(graph, nodes=tuple(_with(node, graph, trials[node.name]) for node in graph.nodes))


def _with(node: Node, graph: Graph, trials: list[Trial]) -> Node:
    agent = node.agent or Agent((f"{graph.name}.{node.name}",), "node", node.place, 0)
    return replace(node, agent=replace(agent, trials=tuple(trials))) if trials else node


def _wanted(tools: list[str]) -> Iterator[tuple[str, str | None]]:
    job = current.job
    yield from ((tool, None) for tool in tools if any(fnmatch.fnmatchcase(tool, each) for each in job.tried))
    yield from ((tool, arguments) for tool, arguments in job.tried_calls if tool in tools)


class _Routes:
    def __init__(self, graph: Graph, builder: Any, invocation: Invocation) -> None:
        self._graph, self._builder, self._invocation = graph, builder, invocation
        runnables = [spec.runnable for spec in builder.nodes.values()]
        self._changes = Changes(Reachable(runnables, (), lambda each: is_a(each, "Pregel")))
        self._speakers = [node for node in graph.nodes if node.agent]

    def tools_run_by(self, node: Node) -> list[str]:
        """A function may run any tool that it gets at, unless all it does with its tools is to bind them."""
        runnable = self._builder.nodes[node.name].runnable
        if node.kind == "tools":
            return list(dict.fromkeys([*runnable.tools_by_name, *_held_by_tools(runnable)]))
        code = code_of(runnable)
        tools = (each for each in code.objects.values() if is_a(each, "BaseTool") and code.functions)
        runs = Changes(code).runs
        return [tool.name for tool in tools if not node.agent or code.names_of(tool) & runs]

    def trial(self, node: Node, tool: str, arguments: str | None) -> Trial:
        def doubt(cause: str) -> Problem:
            return Problem(cause, place=node.place, kind="node")

        runnable = self._builder.nodes[node.name].runnable
        if not self._is_reached_unasked(node):
            is_certain = node.name in self._graph.pauses_before and self._gets(node, tool, arguments)
            cause = None if is_certain else doubt("what follows the pause is up to the graph's own code")
            return Trial(tool, "pauses" if is_certain else None, "pauses", doubt=cause)
        if node.kind != "tools" or tool not in runnable.tools_by_name:
            return Trial(tool, doubt=doubt(f"the node `{node.name}` may run it with code of its own"))
        bodies = bodies_of(runnable.tools_by_name[tool])
        if bodies and all(self._always_asks(body, is_body=True) for body in bodies):
            return Trial(tool, "pauses", "pauses")
        may_ask = "interrupt" in Reachable(bodies, (), lambda each: is_a(each, "Pregel")).words
        if may_ask or not set(node.options).isdisjoint(_WRAPPERS) or not self._gets(node, tool, arguments):
            return Trial(tool, doubt=doubt(f"whether a call gets through `{node.name}` is up to the graph's own code"))
        return Trial(tool, "runs")

    def _is_reached_unasked(self, goal: Node) -> bool:
        """From any node that may make a call, on a way with no breakpoint and no node that always asks."""
        graph = self._graph
        pending = [node.name for node in graph.nodes if node.agent or node.kind != "tools"]
        pending = [name for name in pending if not self._pauses_behind(name) or self._speaks(name)]
        if goal.kind != "tools":
            return goal.name not in graph.pauses_before or self._speaks(goal.name)
        if goal.name in graph.pauses_before:
            return False
        is_next = (goal.name in self._successors(name) for name in (START, *pending) if name not in graph.pauses_after)
        return any(is_next) or any(goal.name in self._successors(each.name) for each in graph.nodes if each.tools)

    def _speaks(self, name: str) -> bool:
        """A call that it makes comes after its own pause."""
        code = code_of(self._builder.nodes[name].runnable)
        return any(node.name == name for node in self._speakers) or any(each.endswith("invoke") for each in code.words)

    def _successors(self, name: str) -> set[str]:
        spec = self._builder.nodes.get(name)
        parts = [*([spec.runnable] if spec else []), *(each.path for each in self._builder.branches[name].values())]
        may_jump = not Reachable(parts, (), lambda each: is_a(each, "Pregel")).words.isdisjoint(_JUMPS)
        return set(self._builder.nodes) if may_jump else self._graph.successors(name)

    def _pauses_behind(self, name: str) -> bool:
        function = function_in(self._builder.nodes[name].runnable)
        return name in self._graph.pauses_before or (function is not None and self._always_asks(function))

    def _always_asks(self, function: Any, *, is_body: bool = False) -> bool:
        def asks() -> bool:
            evaluator = Evaluator(self._changes, Surroundings())
            ends = evaluator.endings(function, [], {"**": Unknown("its arguments")})
            return bool(ends) and all(end.has_asked for end in ends) and not (is_body and evaluator.acts_unasked)

        return understood(asks, lambda _: False)

    def _gets(self, goal: Node, tool: str, arguments: str | None) -> bool:
        """Whether a reply with such a call goes straight from a node that calls a model to the `ToolNode`."""
        reply = AIMessage("", tool_calls=[{"name": tool, "args": json.loads(arguments or "{}"), "id": "call"}])
        speakers = (node for node in self._speakers if node.agent and tool in node.agent.offered_tools)
        return any(goal.name in self._routed(node.name, reply) for node in speakers)

    def _routed(self, source: str, reply: AIMessage) -> set[str]:
        """The user's edges and routers, between nodes that do nothing."""
        builder, reached = self._builder, set[str]()
        copy = StateGraph(builder.state_schema, builder.context_schema)
        for name in builder.nodes:
            copy.add_node(name, (lambda _: {"messages": [reply]}) if name == source else _noting(name, reached))
        copy.add_edge(START, source)
        copy.edges |= {edge for edge in builder.edges if edge[0] == source}
        copy.branches[source] = builder.branches[source]
        with contextlib.suppress(BaseException):
            if may_make_up() or not any(router.function for router in self._graph.routers if router.source == source):
                probe_graph.set(graph := copy.compile(store=self._invocation.safe_store()))
                fields = {
                    key: each for key, each in made_up_fields(builder.state_schema).items() if key in copy.channels
                }
                state = fields | {"messages": [HumanMessage(GREETING)]} | self._invocation.state
                context = with_default_context(self._invocation, builder.context_schema).context
                graph.invoke(state, {"configurable": self._invocation.configurable}, context=context)
        return reached


def _noting(name: str, reached: set[str]) -> Any:
    return lambda _: reached.add(name)


def _held_by_tools(tool_node: Any) -> Iterator[str]:
    """The body of one tool may run another."""
    bodies = [body for tool in tool_node.tools_by_name.values() for body in bodies_of(tool)]
    held = Reachable(bodies, (), lambda each: is_a(each, "Pregel")).objects.values()
    return (each.name for each in held if is_a(each, "BaseTool"))
