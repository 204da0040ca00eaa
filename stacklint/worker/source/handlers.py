"""Whether the user's code has its own answer to an error, which then comes before any of ours."""

import ast
from collections.abc import Collection
from types import FrameType

from stacklint.syntax.builders import FunctionNode, called_name
from stacklint.worker.source.code import Code, at_frame

_EXITS = ("exit", "_exit", "quit", "abort", "Exit", "stop")
_REPORTS = ("print", "debug", "info", "warn", "warning", "error", "exception", "getLogger")


def has_fallback(frame: FrameType, error: type[BaseException], waypoints: Collection[ast.AST] = ()) -> bool:
    """A handler that gives up is none, and neither is one that leaves behind a waypoint of the way to an agent."""
    code = at_frame(frame)
    for inner, above in code.steps_up() if code else ():
        if isinstance(above, FunctionNode):
            break
        if isinstance(above, ast.With) and any(_suppresses(item, error) for item in above.items):
            return True
        if isinstance(above, ast.Try) and inner in above.body:
            assert code
            handler = next((each for each in above.handlers if _catches(each.type, error)), None)
            if handler and not _gives_up(code, above, handler, waypoints):
                return True
    return False


def leaves(statement: ast.AST) -> bool:
    """Whether the statement raises, or ends the program."""
    match statement:
        case ast.Expr(value=ast.Call() as call) | (ast.Call() as call):
            return called_name(call) in _EXITS
    return isinstance(statement, ast.Raise | ast.Assert)


def only_reports(statement: ast.AST) -> bool:
    """Whether the statement prints or logs, and nothing more."""
    calls = (node for node in ast.walk(statement) if isinstance(node, ast.Call))
    is_call = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)
    return is_call and all(called_name(call) in _REPORTS for call in calls)


def _gives_up(code: Code, attempt: ast.Try, handler: ast.ExceptHandler, waypoints: Collection[ast.AST]) -> bool:
    last = handler.body[-1]
    lost = (
        ast.walk(code.scope) if isinstance(last, ast.Return) else (n for each in attempt.body for n in ast.walk(each))
    )
    return leaves(last) or any(node in waypoints for node in lost)


def _catches(kinds: ast.expr | None, error: type[BaseException]) -> bool:
    written = {ast.unparse(each).rpartition(".")[2] for each in getattr(kinds, "elts", [kinds]) if each}
    return kinds is None or not written.isdisjoint(base.__name__ for base in error.__mro__)


def _suppresses(item: ast.withitem, error: type[BaseException]) -> bool:
    call = item.context_expr
    return isinstance(call, ast.Call) and called_name(call) == "suppress" and any(_catches(e, error) for e in call.args)
