"""A graph together with the source of its nodes, and with the graphs and agents that they run."""

import ast
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from stacklint.kit.code.modes import RUNNERS, builds_behind, is_build_of
from stacklint.kit.code.search import occurrences, project_of
from stacklint.kit.graphs.code import Code, code_behind, code_of_tool
from stacklint.kit.graphs.results import Result, results_of
from stacklint.snapshot import Agent, Graph, Node, Snapshot, Tool
from stacklint.syntax.values import Value

RUNNING = (*RUNNERS["sync"], *RUNNERS["async"])


def reading_of(graph: Graph, snapshot: Snapshot) -> "Reading":
    """It is kept with the snapshot, so what one rule has read serves all the others."""
    readings: dict[str, Reading] = vars(snapshot).setdefault("_graph_readings", {})
    return readings.setdefault(graph.name, Reading(graph, snapshot))


class Reading:
    def __init__(self, graph: Graph, snapshot: Snapshot) -> None:
        self.graph, self.snapshot, self.project = graph, snapshot, project_of(snapshot)
        self._results: dict[str, list[Result]] = {}

    @cached_property
    def code(self) -> dict[str, Code]:
        """By node, where it can be read."""
        return {node.name: code for node in self.graph.nodes if (code := code_behind(node, self.snapshot))}

    def results(self, node: Node) -> list[Result]:
        """What the node gives this graph: its own results, its tools' commands, and those from a graph that it runs."""
        return [*(each for each in self.own_results(node) if not each.is_for_parent), *self.handoffs(node)]

    def own_results(self, node: Node) -> list[Result]:
        if node.name not in self._results:
            code = self.code.get(node.name)
            from_tools = [each for tool in node.tools for each in commands_of(tool, self.snapshot)]
            self._results[node.name] = results_of(code) if code else from_tools
        return self._results[node.name]

    def handoffs(self, node: Node) -> list[Result]:
        """The commands for this graph, from the graphs and agents that the node runs."""
        found: list[Result] = []
        for inner in self.inner(node) if node.kind != "tools" else ():
            if isinstance(inner, Agent):
                found += (each for tool in inner.user_tools for each in commands_of(tool, self.snapshot))
            elif inner.name != self.graph.name:
                found += (each for one in inner.nodes for each in reading_of(inner, self.snapshot).own_results(one))
        return [replace(each, is_for_parent=False) for each in found if each.is_for_parent]

    def inner(self, node: Node) -> list[Graph | Agent]:
        return [each for each in self._runnables if each.name in node.runs]

    @cached_property
    def _runnables(self) -> list[Graph | Agent]:
        return [*self.snapshot.graphs, *self.snapshot.roots]

    def run_by(self, call: Value, node: Node) -> Graph | Agent | None:
        """The graph or agent that a call in the node runs."""
        if (receiver := receiver_of(call)) is None:
            return None
        if builds := list(builds_behind(receiver)):
            made = (each for each in self._runnables if any(is_build_of(build, each.place) for build in builds))
            return next(made, None)
        # A parameter of a factory, say. The live node holds only one thing that could be meant.
        code = self.code.get(node.name)
        calls = [each for each in code.body.walk() if receiver_of(each)] if code else []
        held = self.inner(node)
        return held[0] if len(held) == len(calls) == 1 and node.agent is None else None

    def mentions(self, *names: str) -> list[Value]:
        """As `occurrences`, but only in the files that build the graph or hold its nodes."""
        nodes = self.graph.nodes
        places = (
            self.graph.place,
            *(each.place for each in nodes),
            *(each.function.definition for each in nodes if each.function),
        )
        paths = {site.path for place in places for site in place.sites}
        return [each for each in occurrences(self.snapshot, *names) if each.source.path in paths]

    @cached_property
    def runs(self) -> list[Value]:
        """The calls that run this very graph."""
        calls = (each.at(each.parent) for each in occurrences(self.snapshot, *RUNNING) if each.is_called)
        builds = ((call, list(builds_behind(receiver))) for call in calls if (receiver := receiver_of(call)))
        return [call for call, own in builds if own and all(is_build_of(each, self.graph.place) for each in own)]


def receiver_of(call: Value) -> Value | None:
    """The `x` of `x.invoke(...)` and the like."""
    match call.node:
        case ast.Call(func=ast.Attribute(value=receiver, attr=method)) if method in RUNNING:
            return call.at(receiver)
    return None


def tools_of(inner: Graph | Agent) -> tuple[Tool, ...]:
    return inner.user_tools if isinstance(inner, Agent) else tuple(tool for each in inner.nodes for tool in each.tools)


def commands_of(tool: Tool, snapshot: Snapshot) -> list[Result]:
    has_commands = any("Command" in source.text for source in snapshot.sources.values())
    code = code_of_tool(tool, snapshot) if has_commands else None
    return [each for each in results_of(code) if each.is_command] if code else []


def readings_in(snapshot: Snapshot) -> Iterator[Reading]:
    return (reading_of(graph, snapshot) for graph in snapshot.graphs)


def is_added_elsewhere(node: Node, snapshot: Snapshot) -> bool:
    """Whether some code that did not run adds the node's function to a graph too."""
    function = node.function
    body = project_of(snapshot).body_of(function) if function else None
    lines = {
        (site.path, site.end[0])
        for graph in snapshot.graphs
        for each in graph.nodes
        if each.function == function
        for site in each.place.sites
    }
    for mention in occurrences(snapshot, function.name) if function else ():
        calls = (mention.at(above) for above in mention.ancestors() if isinstance(above, ast.Call))
        adding = next((call for call in calls if call.called() in ("add_node", "add_sequence")), None)
        if adding and (adding.source.path, adding.source.site_of(adding.node).end[0]) not in lines:
            is_method = isinstance(mention.node, ast.Attribute) and not mention.earlier()
            is_method &= mention.source is getattr(body, "source", None) or ast.unparse(mention.node)[:5] != "self."
            if is_method or any(body and each.node is body.node for each in mention.origins()):
                return True
    return False
