"""What the loader is after: the agents that the target has yet to build, and the call chain that it is on."""

import ast
import functools
import inspect
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from stacklint.snapshot import Site, Source
from stacklint.syntax.builders import builder_calls, building_definitions, called_name
from stacklint.syntax.factories import deciding_parts, factories_in
from stacklint.syntax.files import UnreadableSource, read_source
from stacklint.syntax.graph_sites import graph_calls
from stacklint.worker import spy
from stacklint.worker.load.unreached import construction_sites, unreached_calls, unrun_uses
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.state import current
from stacklint.worker.source.code import Code, at_site
from stacklint.worker.spy.profiles import has_profiles


@dataclass(frozen=True)
class CallChain:
    points: tuple[Code, ...]
    """The call to reach, then each call that leads to it. A function among them is defined there, and called by us."""

    @property
    def name(self) -> str:
        """A name for the chain that is the same in each process of a job."""
        return " ".join(f"{each.site.path}:{each.site.line}:{each.site.column}" for each in self.points)

    @property
    def waypoints(self) -> list[ast.AST]:
        return [point.node for point in self.points]

    def point_in(self, scope: ast.AST) -> Code | None:
        return next((point for point in reversed(self.points) if point.scope is scope), None)

    def passes_through(self, node: ast.AST) -> bool:
        return any(inner is node for point in self.points for inner, _ in point.steps_up())


@dataclass
class Goal:
    source: Source | None = None
    """The target's file, once it has been read."""
    only_named: bool = False
    """Of the agents in that file, only the one that the target names is wanted."""
    has_called_factory: bool = False
    """The target names a function that takes a request, and not a graph."""
    chain: CallChain | None = None
    entered: dict[tuple[str, int], Any] = field(default_factory=dict)
    """By file and first line, each function or `__main__` block that we have run, with its result. None runs twice."""

    @property
    def namespace(self) -> dict[str, Any]:
        return getattr(sys.modules.get(self.source.module), "__dict__", {}) if self.source else {}

    def imported_factories(self) -> set[str]:
        """The names under which the module has imported another of the user's factories."""
        return {*current.job.factories, *self._imported(_definitions_in)}

    def _imported(self, names_in: Callable[[str], set[str]]) -> set[str]:
        by_file: dict[str, dict[str, str]] = {}
        modules = [value for value in list(self.namespace.values()) if inspect.ismodule(value)]
        own = [vars(module) for module in modules if frames.is_user_file(getattr(module, "__file__", None) or "")]
        for name, value in [entry for names in (self.namespace, *own) for entry in list(names.items())]:
            if (inspect.isfunction(value) or inspect.isclass(value)) and (place := frames.definition_of(value)):
                by_file.setdefault(place.sites[0].path, {})[value.__name__] = name
        others = ((path, names) for path, names in by_file.items() if self.source and path != self.source.path)
        return {names[each] for path, names in others for each in names_in(path) & names.keys()}

    def unreached(self) -> list[ast.Call]:
        return unreached_calls(self.source, self.imported_factories()) if self.source else []

    def unbuilt_graphs(self) -> list[ast.Call]:
        """A builder that is compiled again elsewhere in the file, as with a checkpointer, gives no other graph."""
        kept = {text for call in self._graph_calls(built=True) if (text := ast.unparse(call.func)).startswith("self.")}
        return [call for call in self._graph_calls(built=False) if ast.unparse(call.func) not in kept]

    def untried(self) -> list[ast.expr]:
        """What has not run, and may build an agent or a graph that breaks the policy."""
        if (source := self.source) is None or not current.job.has_policy:
            return []
        built = {_outline(Code(source, call)) for call in self._graph_calls(built=True)}
        graphs = (call for call in self._graph_calls(built=False) if _outline(Code(source, call)) not in built)
        uses = unrun_uses(source, self.deciding_factories())
        return [*(use for use in uses if not self._made_plain_object(Code(source, use))), *graphs]

    def deciding_factories(self) -> set[str]:
        """Those of the target's file whose callers may decide who reaches a tool. Only for a policy."""
        if self.source is None or not current.job.has_policy:
            return set()
        imported = {*current.job.deciding_factories, *self._imported(_deciding_in)}
        return factories_in(self.source, imported, has_profiles=has_profiles())

    def _made_plain_object(self, use: Code) -> bool:
        """As `service = Service()` has, without arguments and without building. Its methods count by themselves."""
        match use.statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Call(args=[], keywords=[]) as call):
                kind = type(self.namespace.get(name))
                return call is use.node and kind.__name__ == called_name(call) and kind.__bases__ == (object,)
        return False

    def _graph_calls(self, *, built: bool) -> list[ast.Call]:
        if (source := self.source) is None or self.only_named:
            return []
        return [call for call in graph_calls(source) if was_built(source.site_of(call)) is built]

    def lacks_agents(self) -> bool:
        """Whether the target still has anything to build."""
        if (source := self.source) is None or current.job.profile_of is not None:
            return False
        if current.job.name and current.job.name.partition(".")[0] not in self.namespace:
            return True
        unbuilt = (call for call in construction_sites(source) if not was_built(source.site_of(call)))
        return not spy.has_agent() or (not self.only_named and any(unbuilt))

    def building_calls(self, source: Source) -> list[ast.Call]:
        """The calls in a file that build an agent which is wanted, themselves or through a factory."""
        own = self.source
        if own is None or current.job.profile_of is not None or (self.only_named and not self.lacks_agents()):
            return []
        imported = self.imported_factories()
        rounds = building_definitions(own, imported)
        # A caller of a factory counts only while some agent is missing, since most also run the agent.
        names = imported | {each.name for found in rounds[: None if self.lacks_agents() else 1] for each in found}
        calls = [node for node in source.nodes if isinstance(node, ast.Call) and called_name(node) in names]
        return [*calls, *(construction_sites(source) if source is own else ())]

    @property
    def open_chain(self) -> CallChain | None:
        return self.chain if self.chain and not spy.probing.get() and not was_built(self.chain.points[0].site) else None

    def is_seeking(self, failed: Iterable[Site] = ()) -> bool:
        """Whether a wanted agent is still unbuilt, outside any probe. `failed` are the sites of a traceback."""
        if spy.probing.get():
            return False
        is_lacking = self.open_chain is not None if self.chain else self.lacks_agents()
        return is_lacking or self.has_call_ahead([*failed, *running_sites()])

    def is_on_the_way(self, code: Code) -> bool:
        """Whether the function around some code has to get to an agent, and is no mere helper."""
        is_on_chain = self.chain is not None and self.chain.point_in(code.scope) is not None
        holds_site = any(code.at(call).scope is code.scope for call in builder_calls(code.source))
        return isinstance(code.scope, ast.Module) or is_on_chain or holds_site or self.has_call_ahead([code.site])

    def has_call_ahead(self, sites: Iterable[Site]) -> bool:
        """Whether the code at one of these sites would go on to build an agent."""
        codes = filter(None, map(at_site, sites))
        later = (code.at(call) for code in codes for call in self.building_calls(code.source) if _follows(code, call))
        return any(not was_built(call.site) for call in later)


goal = Goal()


def running_sites() -> list[Site]:
    """The user's calls that led here, also through imports."""
    return [frames.site_at(each.f_code, each.f_lasti) for each in frames.stack() if frames.is_user_frame(each)]


def was_built(site: Site) -> bool:
    """Whether an agent came of this call. A frame's position matches a call of several lines only by its end."""
    code = at_site(site)
    is_graph = code is not None and code.node in graph_calls(code.source)
    places = [each.place for each in spy.user_graphs.compiled] if is_graph else spy.places_of_agents()
    return any((each.path, each.end) == (site.path, site.end) for place in places for each in place.sites)


def _follows(code: Code, node: ast.AST) -> bool:
    later, source = code.at(node), code.source
    if later.site.end <= code.site.end or later.scope is not code.scope:
        return False
    around = {above: inner for inner, above in code.steps_up()}
    inner, common = next((inner, above) for inner, above in later.steps_up() if above in around)
    is_other_branch = isinstance(common, ast.If) and around[common] in common.body and inner in common.orelse
    is_exclusive = is_other_branch or isinstance(inner, ast.ExceptHandler | ast.match_case)
    return not is_exclusive and source.cell_at(later.site.line) == source.cell_at(code.site.line)


def _outline(call: Code) -> object:
    """Equal for the branches of one statement that differ only in such things as their checkpointer."""
    assert isinstance(call.node, ast.Call)
    names = [each.arg for each in call.node.keywords if each.value in deciding_parts(call.node)]
    return call.source.parents[call.statement], *names, *map(ast.unparse, deciding_parts(call.node))


@functools.cache
def _definitions_in(path: str) -> set[str]:
    source = _source_with_sites(path)
    return {each.name for found in building_definitions(source) for each in found} if source else set()


@functools.cache
def _deciding_in(path: str) -> set[str]:
    return factories_in(source, has_profiles=has_profiles()) if (source := _source_with_sites(path)) else set()


def _source_with_sites(path: str) -> Source | None:
    try:
        source = read_source(path)
    except UnreadableSource:
        return None
    return source if builder_calls(source) or graph_calls(source) else None
