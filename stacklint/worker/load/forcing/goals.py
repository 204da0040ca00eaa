"""The call that is to be reached, and the way to it."""

import ast
from collections.abc import Callable
from dataclasses import dataclass

from stacklint.snapshot import Site
from stacklint.syntax.builders import builder_calls
from stacklint.worker import spy
from stacklint.worker.load.assuming.code import Code


@dataclass(frozen=True)
class Route:
    points: tuple[Code, ...]
    """The call to reach, then each call that leads to it. A function among them is defined there, and called by us."""

    @property
    def waypoints(self) -> list[ast.AST]:
        return [point.node for point in self.points]

    def passes_through(self, *nodes: ast.AST) -> bool:
        return any(inner in nodes for point in self.points for inner, _ in point.steps_up())

    def point_in(self, scope: ast.AST) -> Code | None:
        return next((point for point in self.points if point.scope is scope), None)


@dataclass
class Pursuit:
    route: Route | None = None
    started: int = -1
    """When the route was taken, on the clock of the calls."""
    lacks_agents: Callable[[], bool] = lambda: False
    """Whether the target still has anything to build."""

    @property
    def open_route(self) -> Route | None:
        return self.route if self.route and not spy.probing.get() and not was_built(self.route.points[0].site) else None

    @property
    def is_on(self) -> bool:
        """Only then is an error forgiven."""
        return self.open_route is not None if self.route else not spy.probing.get() and self.lacks_agents()

    def is_on_the_way(self, code: Code) -> bool:
        """Whether the function around some code is one that has to get to its agent, and no mere helper."""
        holds_site = any(code.at(call).scope is code.scope for call in builder_calls(code.source))
        return isinstance(code.scope, ast.Module) or holds_site or bool(self.route and self.route.point_in(code.scope))


pursuit = Pursuit()


def was_built(site: Site) -> bool:
    """Whether an agent came of this call. A frame's position matches a call of several lines only by its end."""
    done = ((build.deep or build).place for build in spy.builds if build.graph is not None and not build.internal)
    return any((each.path, each.end) == (site.path, site.end) for place in done for each in place.sites)
