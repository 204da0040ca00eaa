"""How far a call of each tool gets in a graph of the user's own."""

import fnmatch
import functools
import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from langgraph.graph import START

from stacklint.snapshot import Agent, Graph, Node, Problem, Trial
from stacklint.snapshot.policy import ANY_NAME, Reach
from stacklint.worker import spy
from stacklint.worker.describe.graph import tool_node_in
from stacklint.worker.load.made_up.assumptions import assumptions
from stacklint.worker.load.made_up.marking import assumptions_gap
from stacklint.worker.probe.nodes import holds_model
from stacklint.worker.probe.policy.bypasses import HOSTED_SERVERS
from stacklint.worker.probe.policy.graph_paths import GraphCode, GraphPaths, all_of
from stacklint.worker.probe.policy.graph_plays import GraphPlays
from stacklint.worker.probe.policy.per_request import decided_by_request, kept_between_requests
from stacklint.worker.probe.policy.tool_runs import tools_reached_by
from stacklint.worker.probe.policy.unasked import way_past_pauses, with_pause_in_doubt
from stacklint.worker.probe.proof.call_inputs import Calls
from stacklint.worker.probe.proof.callbacks import users_callbacks
from stacklint.worker.probe.proof.constants import Changes
from stacklint.worker.probe.proof.members import MAKING
from stacklint.worker.probe.proof.reachable import is_graph
from stacklint.worker.probe.proof.root_code import callers_of_graph
from stacklint.worker.probe.proof.tool_functions import entries_of
from stacklint.worker.probe.rebuild import Invocation
from stacklint.worker.runtime.state import current
from stacklint.worker.source.functions import is_users_class, members_of
from stacklint.worker.spy.graph_edits import options_of
from stacklint.worker.spy.outer_graphs import graphs_in
from stacklint.worker.spy.tree import builder_of

_WRAPPERS = ("wrap_tool_call", "awrap_tool_call")


def with_trials(graph: Graph, builder: Any, invocation: Invocation) -> Graph:
    """A trial goes to the node whose model is offered the tool, or else to the node that runs it."""
    routes = _Routes(graph, builder, invocation)
    past_pauses = way_past_pauses([builder], callers_of_graph(builder))
    trials: dict[str, list[Trial]] = {node.name: [] for node in graph.nodes}
    for node in graph.nodes:
        own = [routes.trial(node, *call) for call in _wanted([tool.name for tool in node.tools])]
        for trial in (*own, *(routes.side_trial(node, *call) for call in _wanted(routes.tools_beside(node)))):
            callers = [each for each in graph.nodes if each.agent and trial.tool in each.agent.offered_tools]
            trials[(callers or [node])[0].name].append(with_pause_in_doubt(trial, past_pauses, node.place))
    tried = {trial.tool for own in trials.values() for trial in own}
    for node in graph.nodes:
        sent = node.agent.request.tools if node.agent and node.agent.request else ()
        names = [ANY_NAME if each.built_in and each.name in HOSTED_SERVERS else each.name for each in sent]
        doubt = Problem("no `ToolNode` has it, so the provider or other code runs it", place=node.place, kind="node")
        untried = _wanted([name for name in names if name not in tried])
        trials[node.name] += [Trial(tool, doubt=doubt, call=arguments) for tool, arguments in untried]
    for tool, arguments in _wanted(routes.tools_of_callbacks()) if graph.nodes else ():
        doubt = Problem("a callback may run it", place=graph.place, kind="bypass")
        trials[graph.nodes[0].name].append(Trial(tool, doubt=doubt, call=arguments))
    if graph.place.sites in assumptions.graphs and graph.nodes:
        trials[graph.nodes[0].name].append(Trial(ANY_NAME, doubt=assumptions_gap()))
    kept = kept_between_requests(graph.place.sites, routes.run.code)
    if graph.nodes and (cause := kept or decided_by_request(graph.place.sites, may_ask=routes.may_ask)):
        trials[graph.nodes[0].name].append(Trial(ANY_NAME, doubt=cause))
    return replace(graph, nodes=tuple(_with(node, graph, trials[node.name]) for node in graph.nodes))


def _with(node: Node, graph: Graph, trials: list[Trial]) -> Node:
    agent = node.agent or Agent((f"{graph.name}.{node.name}",), "node", node.place, 0)
    widest_first = sorted(
        trials, key=lambda each: (each.tool == ANY_NAME, each.reached != "runs", each.at_most != "runs")
    )
    return replace(node, agent=replace(agent, trials=tuple(widest_first))) if trials else node


def _wanted(tools: list[str]) -> Iterator[tuple[str, str | None]]:
    job = current.job
    yield from [(ANY_NAME, None)] if ANY_NAME in tools else []
    named = (tool for tool in tools if tool != ANY_NAME)
    yield from ((tool, None) for tool in named if any(fnmatch.fnmatchcase(tool, each) for each in job.tried))
    yield from ((tool, arguments) for tool, arguments in job.tried_calls if tool in tools)


class _Routes:
    def __init__(self, graph: Graph, builder: Any, invocation: Invocation) -> None:
        self._graph, self._builder = graph, builder
        agents = () if current.job.only_named else (build.graph for build in spy.builds if build.graph is not None)
        self._known = {id(each.builder) for each in (*graphs_in(builder), *agents)}
        """The agents and graphs in it that are tried by themselves."""
        self.run = GraphCode(builder, invocation)
        self._tools = {tool.name: tool for tool in self.run.tools}
        self.may_ask = "interrupt" in self.run.code.words
        self._paths = GraphPaths(graph, builder, self.run)
        self._plays = GraphPlays(graph, builder, invocation, self._paths)

    def _runnable(self, name: str) -> Any:
        return self._builder.nodes[name].runnable

    def tools_beside(self, node: Node) -> list[str]:
        """What its code, a router next to it, a wrapper or the body of one of its tools may run by itself."""
        sources = (node.name, *([START] if node.name in self._graph.successors(START) else []))
        routers = (branch.path for source in sources for branch in self._builder.branches[source].values())
        names = [name for each in routers if all_of([each]).functions for name in self._run_by(each, binds=True)]
        if (tool_node := tool_node_in(self._runnable(node.name))) is None:
            return list(dict.fromkeys([*names, *self._run_by(self._runnable(node.name), binds=bool(node.agent))]))
        around = _parts_around(tool_node, self._runnable(node.name))
        names += [name for each in (*options_of(tool_node).values(), *around) for name in self._run_by(each)]
        for key, tool in tool_node.tools_by_name.items():
            names += (name for name in (tool.name, *self._run_by(tool)) if name != key)
        return list(dict.fromkeys(names))

    def tools_of_callbacks(self) -> list[str]:
        reached = (tools_reached_by(handler, self._tools, self.run) for handler in users_callbacks())
        return list(dict.fromkeys(name for names in reached for name in names))

    def _run_by(self, owner: Any, *, binds: bool = False) -> Iterator[str]:
        """A graph may also run plain functions as tools, by their names or from a table."""
        yield from tools_reached_by(owner, self._tools, self.run, binds=binds)
        code = all_of([owner])
        changes = Changes(code)
        used = changes.runs | changes.called
        for tool in (each for each in code.tools if not binds or code.is_step_of_chain(each)):
            yield from (tool.name, *tools_reached_by(tool, self._tools, self.run))
        named = ((each, code.names_of(each)) for each in code.functions.values() if each is not owner)
        called = (each for each, names in named if names & used or (not names and code.is_step_of_chain(each)))
        yield from (each.__name__ for each in called)
        tables = (each for each in code.objects.values() if type(each) is dict and code.names_of(each) & used)
        yield from (key for each in tables for key, value in each.items() if _is_name(key) and callable(value))
        graphs = {id(builder_of(each)) for each in code.objects.values() if is_graph(each)}
        gets_tools = "ToolNode" in code.words or ({"context", "tools"} <= code.words and not binds)
        yield from [ANY_NAME] if code.unread or code.reflects or gets_tools or graphs - self._known else []

    def side_trial(self, node: Node, tool: str, arguments: str | None) -> Trial:
        doubt = Problem(f"code in the node `{node.name}` may run it by itself", place=node.place, kind="node")
        at_most: Reach = "runs" if self._paths.is_reached_unasked(node) else "pauses"
        return Trial(tool, None, at_most, doubt=doubt, call=arguments)

    def trial(self, node: Node, tool: str, arguments: str | None) -> Trial:
        doubt = Problem(
            f"whether a call gets through `{node.name}` is up to the graph's own code", place=node.place, kind="node"
        )
        is_wrapped = not set(node.options).isdisjoint(_WRAPPERS)
        gets_there = functools.partial(self._plays.gets_to, node, tool, arguments)
        tool_node = tool_node_in(self._runnable(node.name))
        around = all_of(list(_parts_around(tool_node, self._runnable(node.name))))
        if holds_model(around):
            return Trial(tool, doubt=doubt, call=arguments)
        # Its own code may rename a call, so a router that has read the name holds nothing back.
        calls = None if is_wrapped or around.functions else Calls(tool, json.loads(arguments or "{}"))
        if not self._paths.is_reached_unasked(node, calls):
            is_played = node.name in self._graph.pauses_before and not is_wrapped and gets_there()
            return Trial(
                tool, "pauses" if is_played else None, "pauses", False, None if is_played else doubt, "", arguments
            )
        tools = tool_node.tools_by_name
        bodies = entries_of(tools[tool])
        # The calls of a reply share one task, so the first to ask again gets the answer, whoever it was for.
        is_shared = any("interrupt" in self.run.code_of(each).words for name, each in tools.items() if name != tool)
        asks = (self._paths.always_asks(body, is_body=True) for body in bodies)
        if bodies and not (is_wrapped or is_shared) and all(asks):
            return Trial(tool, "pauses", "pauses", call=arguments)
        if is_wrapped or "interrupt" in all_of(bodies).words or not gets_there():
            return Trial(tool, doubt=doubt, call=arguments)
        return Trial(tool, "runs", call=arguments)


def _parts_around(tool_node: Any, runnable: Any) -> Iterator[Any]:
    """The methods of a subclass, and such things as the fallbacks and the callbacks that it was wrapped with."""
    own = (base for base in type(tool_node).__mro__ if is_users_class(base))
    yield from (each for base in own for name, each in vars(base).items() if callable(each) and name not in MAKING)
    while runnable is not tool_node:
        members = members_of(runnable)
        runnable = members.get("bound") or members.get("runnable")
        yield from (each for each in members.values() if each is not runnable)


def _is_name(key: Any) -> bool:
    return type(key) is str and not key.startswith("_")
