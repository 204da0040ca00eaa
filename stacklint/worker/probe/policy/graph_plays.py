"""Playing a reply through the edges and routers of a graph of the user's own."""

import contextlib
import functools
import json
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import END, START, StateGraph

from stacklint.snapshot import Graph, Node
from stacklint.worker.guard.stops import probe_graph
from stacklint.worker.load.made_up.arguments import made_up_fields
from stacklint.worker.load.made_up.confinement import may_make_up
from stacklint.worker.probe.nodes import GREETING
from stacklint.worker.probe.policy.graph_paths import GraphPaths, all_of
from stacklint.worker.probe.rebuild import Invocation, with_default_context


class GraphPlays:
    def __init__(self, graph: Graph, builder: Any, invocation: Invocation, paths: GraphPaths) -> None:
        self._graph, self._builder, self._invocation, self._paths = graph, builder, invocation, paths

    def gets_to(self, goal: Node, tool: str, arguments: str | None) -> bool:
        """Whether a reply with such a call, alone or after another, goes straight from a model to the `ToolNode`."""
        call = {"name": tool, "args": json.loads(arguments or "{}"), "id": "call"}
        for node in self._graph.nodes:
            if node.agent and tool in node.agent.offered_tools and node.name in self._open:
                names = (each for each in node.agent.offered_tools if each != tool)
                others = ({"name": name, "args": {}, "id": "first"} for name in names)
                replies = (AIMessage("", tool_calls=calls) for calls in ([call], *([each, call] for each in others)))
                if any(goal.name in self._routed(node.name, reply) for reply in replies):
                    return True
        return False

    @functools.cached_property
    def _open(self) -> set[str]:
        """The nodes that a run may get to. A router is played if it goes only by what the run is given."""
        written = all_of([spec.runnable for spec in self._builder.nodes.values()]).words | {"messages"}
        pending = [START]
        for name in pending:
            words = all_of([each.path for each in self._builder.branches[name].values()]).words
            keys = words & self._builder.channels.keys()
            is_fixed = bool(keys or words & {"context", "configurable"}) and keys.isdisjoint(written)
            following = self._routed(name, AIMessage("")) if is_fixed else self._paths.successors(name)
            pending += sorted(following - {END, *pending})
        return set(pending)

    def _routed(self, source: str, reply: AIMessage) -> set[str]:
        """The user's edges and routers, between nodes that do nothing."""
        builder, reached = self._builder, set[str]()
        copy = StateGraph(builder.state_schema, builder.context_schema)
        for name in builder.nodes:
            copy.add_node(name, (lambda _: {"messages": [reply]}) if name == source else _noting(name, reached))
        if source != START:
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
