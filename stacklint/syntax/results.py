"""What a function returns."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from stacklint.syntax.scopes import AnyFunction, ancestors, bindings_in

if TYPE_CHECKING:
    from stacklint.syntax.values import Body, Value


def certain_origins(value: Value) -> list[Value]:
    def is_sifted(step: Value) -> bool:
        if not isinstance(step.node, ast.Name) or not isinstance(step.node.ctx, ast.Load):
            return False
        return step.node.id in _compared_names(step.body) and len(step.origins()) > 1

    written = {each.node for each in value.arms()}
    origins = value.origins(stop=is_sifted)
    return [origin for origin in origins if len(origins) == 1 or origin.node in written or not _is_falsy(origin.node)]


def empty_exits(function: Body) -> list[Value]:
    raising = _never_returning(function)
    exits: list[Value] = []
    bodies, followed = [function], set()
    for body in bodies:
        own = [body.at(point) for point in _last_points(body, raising)]
        own += [body.at(node) for node in body.nodes if isinstance(node, ast.Return) and not node.value]
        for arm in (arm for value in body.returned for arm in value.arms()):
            if (callee := arm.callee()) and callee.is_plain:
                bodies += [callee] if arm.identity not in followed else []
                followed.add(arm.identity)
            elif (origins := arm.origins()) and all(_is_none(origin.node) for origin in origins):
                own.append(arm)
        exits += filter(_is_reachable, own)
    return exits


def _is_none(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def _last_points(body: Body, raising: set[ast.AST]) -> list[ast.AST]:
    """The points from which a path runs past the end."""
    points = body.flow.predecessors[body.flow.end] if body.flow else []
    return [point for point in dict.fromkeys(points) if _function_run_by(body.at(point)) not in raising]


def _never_returning(function: Body) -> set[ast.AST]:
    """Among it and its helpers, the functions that always raise."""
    bodies = {body.node: body for body in function.with_helpers}.values()
    left = [body for body in reversed(bodies) if not any(isinstance(node, ast.Return) for node in body.nodes)]
    raising: set[ast.AST] = set()
    while True:
        known = len(raising)
        for body in left:
            if body.node not in raising and not _last_points(body, raising):
                raising.add(body.node)
        if len(raising) == known:
            return raising


def _function_run_by(point: Value) -> ast.AST | None:
    calls = point.at(point.node.value).arms() if isinstance(point.node, ast.Expr) else ()
    callee = next((call.callee() for call in calls), None)
    return callee.node if callee else None


def _is_reachable(value: Value) -> bool:
    flow = value.body.flow
    return flow is None or value.body.point_of(value.node) in flow.reachable


def _compared_names(body: Body) -> set[str]:
    """The variables that are compared with a value, matched, or checked for their type."""
    tested: list[ast.expr] = []
    for node in body.nodes:
        match node:
            case ast.Compare(left=left, comparators=[right, *_]) if not _is_none(right):
                tested += [left, right]
            case ast.Match(subject=subject) | ast.Call(func=ast.Name(id="isinstance"), args=[subject, *_]):
                tested.append(subject)
    return {each.id for each in tested if isinstance(each, ast.Name)}


def _is_falsy(node: ast.AST) -> bool:
    return (isinstance(node, ast.Constant) and not node.value) or (isinstance(node, ast.List) and not node.elts)


def passes_result_on(wrapper: Body) -> bool:
    """Whether a wrapper returns nothing but what the function that it decorates returns."""
    makers = [above for above in ancestors(wrapper.source, wrapper.node) if isinstance(above, AnyFunction)]
    decorated = {name for maker in makers for name in bindings_in(maker)}
    results = [origin.node for value in wrapper.returned for origin in value.origins()]
    return bool(results) and all(
        isinstance(result, ast.Call) and ast.unparse(result.func) in decorated for result in results
    )
