"""Which of a scope's own bindings of a name are in force where it is read."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from stacklint.syntax.scopes import ScopeNode, bindings_in, per_scope

if TYPE_CHECKING:
    from stacklint.syntax.values import Body

_Placed = tuple[frozenset[ast.AST], Mapping[ast.AST, list[tuple[int, ast.AST]]]]
"""The points that bind a name, and the bindings at each, numbered in source order."""


def bindings_reaching(body: Body, name: str, reader: ast.AST) -> Sequence[ast.AST]:
    bindings = bindings_in(body.node)[name]
    # Most names of a module are bound once, and its paths are costly.
    is_constant = len(bindings) == 1 and isinstance(body.node, ast.Module)
    flow, point = (None, None) if is_constant else (body.flow, body.point_of(reader))
    if not (flow and point and point in flow.reachable):
        return bindings
    points, placed = _binding_points(body, name)
    latest = [each for earlier in flow.latest_before(point, points) for each in placed[earlier]]
    walrus = [each for each in placed.get(point, ()) if isinstance(body.source.parents[each[1]], ast.NamedExpr)]
    return [binding for _, binding in sorted({*latest, *walrus})]


def _binding_points(body: Body, name: str) -> _Placed:
    known = _placed_in(body.node)
    if name not in known:
        placed: dict[ast.AST, list[tuple[int, ast.AST]]] = {}
        for index, binding in enumerate(bindings_in(body.node)[name]):
            placed.setdefault(body.point_of(binding) or binding, []).append((index, binding))
        known[name] = frozenset(placed), placed
    return known[name]


@per_scope
def _placed_in(_scope: ScopeNode) -> dict[str, _Placed]:
    return {}
