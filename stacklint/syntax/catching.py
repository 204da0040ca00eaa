"""What stops an exception on its way out."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from stacklint.syntax.flow import Try, suppressed_by
from stacklint.syntax.scopes import last_name

if TYPE_CHECKING:
    from stacklint.syntax.values import Value

_CATCH_ALL = ("Exception", "BaseException")


def catcher_of(raiser: Value, classes: Collection[str]) -> Value | None:
    for value in (raiser, *raiser.body.calls):
        for attempt in attempts_around(value):
            if isinstance(attempt, ast.With):
                if any(catches(value, kind, classes) for kind in suppressed_by(attempt)):
                    return value.at(attempt)
                continue
            clause = next((each for each in attempt.handlers if catches(value, each.type, classes)), None)
            if clause and not _raises_again(value.at(clause), clause.name, classes):
                return value.at(clause)
    return None


def attempts_around(value: Value) -> Iterator[Try | ast.With]:
    """Each `try` with an `except`, and each `with suppress`, that guards a value in its function. Innermost first."""
    for inner, above in pairwise((value.node, *value.ancestors())):
        if isinstance(above, Try) and above.handlers and inner in above.body:
            yield above
        if isinstance(above, ast.With) and suppressed_by(above):
            yield above


def catches(near: Value, kinds: ast.expr | None, classes: Collection[str] = ()) -> bool:
    """Whether `except kinds` stops an error of one of the classes. Without classes: whether it stops every error."""
    return kinds is None or not {*classes, *_CATCH_ALL}.isdisjoint(classes_in(near.at(kinds)))


def classes_in(kinds: Value) -> Iterator[str]:
    """The names of the exception classes in an expression, through aliases and named tuples."""
    for origin in kinds.origins():
        match origin.node:
            case ast.Tuple(elts=items):
                yield from (name for item in items if item is not kinds.node for name in classes_in(origin.at(item)))
            case ast.BinOp(left=left, right=right):
                yield from (last_name(left), last_name(right))
            case _:
                yield (origin.library_name() or last_name(origin.node)).rpartition(".")[2]


def _raises_again(clause: Value, name: str | None, classes: Collection[str]) -> bool:
    """Some `raise` in the clause, or in a function that it gives the error to, may let the error go on."""
    for value in map(clause.at, ast.walk(clause.node)):
        match value.node:
            case ast.Raise(exc=error) if error is None or last_name(error) == name:
                if not _is_for_other_errors(value, classes):
                    return True
            case ast.Call(args=args) if any(last_name(each) == name for each in args) and (callee := value.callee()):
                raised = [node.exc for node in callee.nodes if isinstance(node, ast.Raise)]
                if any(error is None or last_name(error) in (callee.arguments or ()) for error in raised):
                    return True
    return False


def _is_for_other_errors(statement: Value, classes: Collection[str]) -> bool:
    """Whether a `raise` sits right under `if isinstance(error, ...)`, for other classes."""
    match statement.parent:
        case ast.If(test=ast.Call(func=ast.Name(id="isinstance"), args=[_, kinds]), body=body):
            return statement.node in body and set(classes).isdisjoint(classes_in(statement.at(kinds)))
    return False
