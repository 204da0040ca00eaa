"""Whether an interrupt that a call raises gets out of a hook."""

import ast
from collections.abc import Iterator

from stacklint.kit.code.hooks import CATCH_ALL, catches_all
from stacklint.syntax.flow import Try, suppressed_by
from stacklint.syntax.scopes import last_name
from stacklint.syntax.values import Value

_INTERRUPTS = {"GraphBubbleUp", "GraphInterrupt"}


def swallower_of(call: Value) -> Value | None:
    """The catch-all that stops it. A clause that names the interrupt is taken to know what it does."""
    inner = call.node
    for above in call.ancestors():
        if isinstance(above, Try) and inner in above.body:
            clause = next((each for each in above.handlers if _catches_interrupt(call, each)), None)
            if clause and not _raises_again(call.at(clause), clause.name):
                return call.at(clause) if catches_all(clause) else None
        elif isinstance(above, ast.With) and any(last_name(kind) in CATCH_ALL for kind in suppressed_by(above)):
            return call.at(above)
        inner = above
    return swallower_of(call.body.caller) if call.body.caller else None


def _catches_interrupt(near: Value, clause: ast.ExceptHandler) -> bool:
    return clause.type is None or catches_all(clause) or not _INTERRUPTS.isdisjoint(_classes(near.at(clause.type)))


def _classes(kinds: Value) -> Iterator[str]:
    """The names of the exception classes in an expression, through aliases and named tuples."""
    for origin in kinds.origins():
        match origin.node:
            case ast.Tuple(elts=items):
                yield from (name for item in items if item is not kinds.node for name in _classes(origin.at(item)))
            case ast.BinOp(left=left, right=right):
                yield from (last_name(left), last_name(right))
            case _:
                yield (origin.library_name() or last_name(origin.node)).rpartition(".")[2]


def _raises_again(clause: Value, name: str | None) -> bool:
    """Some `raise` in the clause, or in a function that it gives the error to, may let an interrupt go on."""
    for value in map(clause.at, ast.walk(clause.node)):
        match value.node:
            case ast.Raise(exc=error) if error is None or last_name(error) == name:
                if not _is_for_other_errors(value):
                    return True
            case ast.Call(args=args) if any(last_name(each) == name for each in args) and (callee := value.callee()):
                raised = [node.exc for node in callee.nodes if isinstance(node, ast.Raise)]
                if any(error is None or last_name(error) in callee.arguments for error in raised):
                    return True
    return False


def _is_for_other_errors(statement: Value) -> bool:
    """It sits right under `if isinstance(error, ...)`, for classes that are no interrupts."""
    match statement.parent:
        case ast.If(test=ast.Call(func=ast.Name(id="isinstance"), args=[_, kinds]), body=body):
            return statement.node in body and _INTERRUPTS.isdisjoint(_classes(statement.at(kinds)))
    return False
