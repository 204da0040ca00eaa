"""Branches that cover every case, although they have no `else`."""

import ast
from collections.abc import Sequence

_OPPOSITES: dict[type[ast.cmpop], type[ast.cmpop]] = {
    ast.Eq: ast.NotEq,
    ast.Is: ast.IsNot,
    ast.In: ast.NotIn,
    ast.Lt: ast.GtE,
    ast.Gt: ast.LtE,
}
_NEGATED = {negative: positive for positive, negative in _OPPOSITES.items()}


def closing_branches(statements: Sequence[ast.stmt]) -> set[ast.AST]:
    """Each `if` or `elif` whose test must hold, given that the tests before it did not."""
    closing: set[ast.AST] = set()
    for node in (inner for statement in statements for inner in ast.walk(statement)):
        for block in (getattr(node, field, None) for field in ("body", "orelse")):
            if isinstance(block, list):
                closing |= _closing_in(block)
    return closing | _closing_in(statements)


def covers_an_enum(statement: ast.Match) -> bool:
    """It names several members of one class, so its author has most likely named them all."""
    patterns = [each for case in statement.cases for each in getattr(case.pattern, "patterns", [case.pattern])]
    return _are_members([getattr(pattern, "value", None) for pattern in patterns])


def _closing_in(block: Sequence[ast.stmt]) -> set[ast.AST]:
    closing: set[ast.AST] = set()
    failed: list[ast.expr] = []
    for statement in block:
        branches = _chain(statement)
        for branch in branches:
            subject, holds = _claim(branch.test)
            is_last_member = branch is branches[-1] and _are_members([_compared(each.test) for each in branches])
            if is_last_member or (subject, not holds) in map(_claim, failed):
                closing.add(branch)
            failed.append(branch.test)
        if not branches or not all(isinstance(branch.body[-1], ast.Return | ast.Raise) for branch in branches):
            failed = []
    return closing


def _chain(statement: ast.stmt) -> list[ast.If]:
    if not isinstance(statement, ast.If):
        return []
    return [statement, *(_chain(statement.orelse[0]) if len(statement.orelse) == 1 else ())]


def _claim(test: ast.expr) -> tuple[str, bool]:
    """A test as a positive statement, and whether the test affirms it."""
    match test:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            subject, holds = _claim(operand)
            return subject, not holds
        case ast.Compare(left=left, ops=[operator], comparators=right) if type(operator) in _NEGATED:
            return ast.dump(ast.Compare(left, [_NEGATED[type(operator)]()], right)), False
    return ast.dump(test), True


def _compared(test: ast.expr) -> ast.expr | None:
    is_equality = isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.Eq | ast.Is)
    return test.comparators[0] if isinstance(test, ast.Compare) and is_equality else None


def _are_members(values: Sequence[object]) -> bool:
    owners = {ast.unparse(value.value) if isinstance(value, ast.Attribute) else "" for value in values}
    return len(values) > 1 and len(owners) == 1 and owners.pop().rpartition(".")[2][:1].isupper()
