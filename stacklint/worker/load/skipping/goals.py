"""The call that is to be reached, the way to it, and what has run so far."""

import ast
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from stacklint.snapshot import Site, Source
from stacklint.syntax.builders import builder_calls
from stacklint.worker import spy
from stacklint.worker.load.made_up.code import Code, at_site
from stacklint.worker.runtime import frames


@dataclass(frozen=True)
class Route:
    points: tuple[Code, ...]
    """The call to reach, then each call that leads to it. A function among them is defined there, and called by us."""

    @property
    def name(self) -> str:
        """The same in each process of a job."""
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
    route: Route | None = None
    lacks_agents: Callable[[], bool] = lambda: False
    """Whether the target still has anything to build."""
    building_calls: Callable[[Source], list[ast.Call]] = lambda _: []
    """The calls in a file that build an agent which is wanted, themselves or through a factory."""
    entered: dict[tuple[str, int], Any] = field(default_factory=dict)
    """By file and first line, each function or `__main__` block that we have run, with its result. None runs twice."""

    @property
    def open_route(self) -> Route | None:
        return self.route if self.route and not spy.probing.get() and not was_built(self.route.points[0].site) else None

    def is_on(self, failed: Iterable[Site] = ()) -> bool:
        """Only then is an error passed over. `failed` are the sites of its traceback."""
        if spy.probing.get():
            return False
        is_lacking = self.open_route is not None if self.route else self.lacks_agents()
        return is_lacking or self.has_call_ahead([*failed, *running_sites()])

    def is_on_the_way(self, code: Code) -> bool:
        """Whether the function around some code has to get to an agent, and is no mere helper."""
        is_on_route = self.route is not None and self.route.point_in(code.scope) is not None
        holds_site = any(code.at(call).scope is code.scope for call in builder_calls(code.source))
        return isinstance(code.scope, ast.Module) or is_on_route or holds_site or self.has_call_ahead([code.site])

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
    done = ((build.deep or build).place for build in spy.builds if build.graph is not None and not build.internal)
    return any((each.path, each.end) == (site.path, site.end) for place in done for each in place.sites)


def _follows(code: Code, node: ast.AST) -> bool:
    later, source = code.at(node), code.source
    if later.site.end <= code.site.end or later.scope is not code.scope:
        return False
    around = {above: inner for inner, above in code.steps_up()}
    inner, common = next((inner, above) for inner, above in later.steps_up() if above in around)
    is_other_branch = isinstance(common, ast.If) and around[common] in common.body and inner in common.orelse
    is_exclusive = is_other_branch or isinstance(inner, ast.ExceptHandler | ast.match_case)
    return not is_exclusive and source.cell_at(later.site.line) == source.cell_at(code.site.line)
