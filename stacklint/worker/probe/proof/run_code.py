"""The code of one run, whole and by its parts, be it of an agent or of a graph of the user's."""

import abc
import functools
from collections.abc import Callable
from typing import Any

from stacklint.job import ProjectNames
from stacklint.worker import spy
from stacklint.worker.describe.graph import tool_node_in
from stacklint.worker.describe.tools.registered import implementation
from stacklint.worker.library.classes import is_a
from stacklint.worker.probe.proof.constants import Changes, Uses
from stacklint.worker.probe.proof.reachable import Reachable, is_graph
from stacklint.worker.probe.rebuild import Invocation
from stacklint.worker.runtime.state import current
from stacklint.worker.source.functions import is_users
from stacklint.worker.spy.tree import as_list


def project_names() -> ProjectNames:
    return ProjectNames(**current.job.project_names)


def members_of_graph(graph: Any) -> list[Any]:
    """The middleware and the tools of an agent, or the nodes and routers of any other graph."""
    if build := builds_by_builder().get(id(graph.builder)):
        return [*as_list(build.arguments.get("middleware")), *as_list(build.arguments.get("tools"))]
    routers = (branch.path for branches in graph.builder.branches.values() for branch in branches.values())
    return [*(node.runnable for node in graph.builder.nodes.values()), *routers]


@functools.cache
def builds_by_builder() -> dict[int, spy.Build]:
    return {id(build.graph.builder): build for build in spy.builds if build.graph is not None}


@functools.cache
def changes_by_any_graph() -> Changes | None:
    """None if there is only one."""
    graphs = {id(each.builder): each for each in spy.compiled_graphs}.values()
    members = [each for graph in graphs for each in members_of_graph(graph)]
    return Changes(Reachable(members, (), is_graph)) if len(graphs) > 1 else None


class RunCode(abc.ABC):
    def __init__(
        self, tools: list[Any], invocation: Invocation, packages: frozenset[str], stops_at: Callable[[Any], bool]
    ) -> None:
        self.tools, self.invocation = tools, invocation
        self.packages = packages
        """Installed ones that bring middleware or tools. Their code is read like the user's."""
        self._stops_at = stops_at
        self._code_of: dict[int, Reachable] = {}
        self._uses_by: dict[int, Uses] = {}

    @functools.cached_property
    @abc.abstractmethod
    def code(self) -> Reachable: ...

    @functools.cached_property
    def changes(self) -> Changes:
        return Changes(self.code, changes_by_any_graph())

    @functools.cached_property
    def project_tools(self) -> list[Any]:
        """With those that the user wrote for any agent or graph of the target: any code may call their functions."""
        graphs = (*(build.graph for build in spy.builds if build.graph is not None), *spy.compiled_graphs)
        nodes = (tool_node_in(spec.runnable) for graph in graphs for spec in graph.builder.nodes.values())
        others = (tool for node in nodes if node is not None for tool in node.tools_by_name.values())
        written = (tool for tool in (*self.code.tools, *others) if is_users(tool) or is_users(implementation(tool)))
        return list({id(each): each for each in (*self.tools, *written)}.values())

    def uses_by(self, owner: Any) -> Uses:
        """What the code of one layer, tool or node does by itself."""
        if id(owner) not in self._uses_by:
            code = self.code_of(owner)
            changes = self.changes if code.functions.keys() <= self.code.functions.keys() else Changes(code)
            self._uses_by[id(owner)] = changes.uses_by(code.functions)
        return self._uses_by[id(owner)]

    def code_of(self, owner: Any) -> Reachable:
        """What one layer, tool or node gets at. Other tools are not entered."""
        if id(owner) not in self._code_of:
            self._code_of[id(owner)] = Reachable(
                [owner],
                self.packages,
                lambda each: self._stops_at(each) or (each is not owner and is_a(each, "BaseTool")),
            )
        return self._code_of[id(owner)]
