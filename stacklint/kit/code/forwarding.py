"""Whether a wrapper runs its handler."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from stacklint.syntax.flow import header_nodes
from stacklint.syntax.scopes import FunctionNode, last_name
from stacklint.syntax.values import Body, Value

if TYPE_CHECKING:
    from stacklint.kit.code.hooks import HookSyntax


def can_skip_handler(wrapper: HookSyntax, body: Body) -> bool:
    def forwards(point: ast.AST) -> bool:
        return any(calls_handler(wrapper, body.at(node)) for node in header_nodes(point))

    def passes(point: ast.AST, step: ast.AST) -> bool:
        if isinstance(step, ast.ExceptHandler) and not isinstance(point, ast.Raise) and _catches_all(step):
            attempt = ast.walk(body.source.parents[step])
            return not any(calls_handler(wrapper, body.at(node)) for node in attempt)
        return not forwards(point)

    flow = body.flow
    reached = flow.reached_from(flow.start, passes) if flow else {None}
    answers = [value for value in body.returned if body.point_of(value.node) in reached]
    return any(_has_own_answer(wrapper, answer) for answer in answers)


def _has_own_answer(wrapper: HookSyntax, answer: Value) -> bool:
    match answer.node:
        case ast.IfExp(body=first, orelse=second):
            return _has_own_answer(wrapper, answer.at(first)) or _has_own_answer(wrapper, answer.at(second))
        case ast.BoolOp(values=[first, *_]):
            return _has_own_answer(wrapper, answer.at(first))
        case ast.Constant(value=None):
            return False
    return not any(calls_handler(wrapper, answer.at(node)) for node in ast.walk(answer.node))


def calls_handler(wrapper: HookSyntax, value: Value) -> bool:
    if not isinstance(value.node, ast.Call):
        return False
    callee = value.callee()
    uses = (value.at(node) for node in ast.walk(value.node) if isinstance(node, ast.Name))
    if any(wrapper.stands_for(use, "handler") for use in uses):
        return callee is None or not _helper_skips(wrapper, callee)
    closures = (origin for node in (value.node.func, *value.node.args) for origin in value.at(node).origins())
    return any(
        isinstance(node, ast.Name) and node.id == wrapper.handler
        for closure in closures
        if isinstance(closure.node, FunctionNode) and closure.node in wrapper.nodes
        for node in ast.walk(closure.node)
    )


def _helper_skips(wrapper: HookSyntax, helper: Body) -> bool:
    """The deepest helpers are judged first, so that a long chain takes no deep recursion."""
    known = wrapper._skipping
    for body in (*(() if known else reversed(wrapper.bodies)), helper):
        is_given = any(wrapper.stands_for(each, "handler") for each in (body.arguments or {}).values())
        if body.caller and body.caller.identity not in known and (is_given or body is helper):
            known[body.caller.identity] = False
            known[body.caller.identity] = can_skip_handler(wrapper, body)
    return helper.caller is not None and known[helper.caller.identity]


def _catches_all(clause: ast.ExceptHandler) -> bool:
    kinds = clause.type.elts if isinstance(clause.type, ast.Tuple) else [clause.type]
    return any(kind is None or last_name(kind) in ("Exception", "BaseException") for kind in kinds)
