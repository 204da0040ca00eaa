"""Which graph runs which: an agent inherits the checkpointer and the store of the graph around it."""

from collections.abc import Iterator
from types import FunctionType
from typing import Any

from stacklint.worker import spy
from stacklint.worker.library.classes import is_a
from stacklint.worker.source.functions import is_users
from stacklint.worker.spy.nesting import functions_of, values_used_by
from stacklint.worker.spy.tree import builder_of


class OuterGraphs:
    def __init__(self, namespace: dict[str, Any]) -> None:
        # The module's own copy of a graph may have been given a checkpointer after it was compiled.
        graphs = [*spy.compiled_graphs, *(value for value in namespace.values() if is_a(value, "CompiledStateGraph"))]
        self._copies: dict[int, list[Any]] = {}
        for graph in graphs:
            self._copies.setdefault(id(graph.builder), []).append(graph)
        self._outer: dict[int, list[Any]] = {}
        for outer in spy.compiled_graphs:
            for inner in graphs_in(outer.builder):
                self._outer.setdefault(id(builder_of(inner)), []).append(outer)

    def around(self, graph: Any) -> list[Any]:
        """Every copy of a graph, and of each graph that runs it."""
        found: dict[int, list[Any]] = {}
        pending = [graph]
        while pending:
            if (key := id(builder_of(pending.pop()))) not in found:
                found[key] = self._copies.get(key, [])
                pending += self._outer.get(key, [])
        return [copy for copies in found.values() for copy in copies]


def graphs_in(builder: Any) -> list[Any]:
    """The graphs that its nodes and their tools run."""
    nodes = [spec.runnable for spec in builder.nodes.values()]
    tools = [tool for node in nodes for tool in getattr(node, "tools_by_name", {}).values()]
    return [inner for member in (*nodes, *tools) for inner in _graphs_used_by(member)]


def _graphs_used_by(member: Any) -> Iterator[Any]:
    if builder_of(member) is not None:
        yield member
    functions = list(functions_of(member))
    for function in functions:
        for _, value in values_used_by(function):
            yield from [value] if is_a(value, "Pregel") else []
            functions += [value] if type(value) is FunctionType and is_users(value) and value not in functions else []
