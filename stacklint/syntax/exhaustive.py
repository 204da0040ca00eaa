"""Branches that cover every case, although they have no `else`: a test and its opposite, or all members of an enum."""

import ast
from collections.abc import Sequence

from stacklint.syntax.scopes import ScopeNode, bindings_in, last_name, own_nodes, per_scope

_OPPOSITES: dict[type[ast.cmpop], type[ast.cmpop]] = {
    ast.Eq: ast.NotEq,
    ast.Is: ast.IsNot,
    ast.In: ast.NotIn,
    ast.Lt: ast.GtE,
    ast.Gt: ast.LtE,
}
_NEGATED = {negative: positive for positive, negative in _OPPOSITES.items()}
_ENUMS = {"Enum", "IntEnum", "StrEnum"}


def closing_branches(statements: Sequence[ast.stmt]) -> set[ast.AST]:
    """Each `if` or `elif` whose test must hold, given that the tests before it did not."""
    closing: set[ast.AST] = set()
    for node in (inner for statement in statements for inner in ast.walk(statement)):
        for block in (getattr(node, field, None) for field in ("body", "orelse")):
            if isinstance(block, list):
                closing |= _closing_in(block)
    return closing | _closing_in(statements)


@per_scope
def member_choices(scope: ScopeNode) -> dict[ast.AST, list[ast.Attribute]]:
    """Each `match`, and the last branch of each `if`, that picks among a class's attributes and has no default."""
    choices: dict[ast.AST, list[ast.Attribute]] = {}
    for node in own_nodes(scope):
        if isinstance(node, ast.Match) and not any(map(matches_all, node.cases)):
            unguarded = [case.pattern for case in node.cases if case.guard is None]
            patterns = [each for pattern in unguarded for each in getattr(pattern, "patterns", [pattern])]
            choices[node] = _of_one_class([getattr(pattern, "value", None) for pattern in patterns])
        elif isinstance(node, ast.If) and not (branches := _chain(node))[-1].orelse:
            choices.setdefault(branches[-1], _of_one_class(_compared([branch.test for branch in branches])))
    return {statement: members for statement, members in choices.items() if members}


def names_every_member(members: list[ast.Attribute], owner: ast.AST | None) -> bool:
    """Whether `owner` is the definition of an enum that has no other members. Those of a `Flag` can be combined."""
    if not isinstance(owner, ast.ClassDef) or _ENUMS.isdisjoint(map(last_name, owner.bases)):
        return False
    assigned = (name for name, nodes in bindings_in(owner).items() if isinstance(nodes[0], ast.Name))
    return {name for name in assigned if not name[0] == name[-1] == "_"} <= {each.attr for each in members}


def matches_all(case: ast.match_case) -> bool:
    return case.guard is None and isinstance(case.pattern, ast.MatchAs) and case.pattern.pattern is None


def _closing_in(block: Sequence[ast.stmt]) -> set[ast.AST]:
    closing: set[ast.AST] = set()
    failed: list[ast.expr] = []
    for statement in block:
        branches = _chain(statement)
        for branch in branches:
            subject, holds = _claim(branch.test)
            if (subject, not holds) in map(_claim, failed):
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


def _compared(tests: list[ast.expr]) -> list[ast.expr]:
    """What one subject is compared with. Empty unless each test is an `==` or an `is` of that subject."""
    equalities = [each for each in tests if isinstance(each, ast.Compare) and isinstance(each.ops[0], ast.Eq | ast.Is)]
    is_uniform = equalities == tests and len({ast.dump(each.left) for each in equalities}) == 1
    return [each.comparators[0] for each in equalities] if is_uniform else []


def _of_one_class(values: Sequence[object]) -> list[ast.Attribute]:
    """The values, if they are several attributes of one class."""
    members = [value for value in values if isinstance(value, ast.Attribute)]
    is_uniform = len(members) == len(values) > 1 and len({ast.dump(each.value) for each in members}) == 1
    return members if is_uniform and last_name(members[0].value)[:1].isupper() else []
