"""What the user's code goes by when it stops a call, read from its source."""

import ast
import contextlib
import inspect
from collections.abc import Iterator
from typing import Any, Literal

from langgraph.types import interrupt

from stacklint.worker.probe.rehearsal.reading import Written, conditions, feeding, names_in, syntax_of
from stacklint.worker.tracing.frames import definition_of

MAX_DEPTH = 3
Asking = Literal["always", "sometimes", "never"]
_BRANCHES = (ast.If, ast.IfExp, ast.While, ast.For, ast.AsyncFor, ast.Match, ast.match_case, ast.BoolOp)


def _syntax(function: Any) -> Written | None:
    return syntax_of(function.__code__) if hasattr(function, "__code__") and definition_of(function) else None


def variables_of(function: Any) -> dict[str, Any]:
    with contextlib.suppress(ValueError, TypeError):  # A variable may have no value yet.
        return {**function.__globals__, **inspect.getclosurevars(function).nonlocals}
    return dict(getattr(function, "__globals__", {}))


def _value(node: ast.AST, function: Any, owner: Any) -> Any:
    match node:
        case ast.Name(id="self"):
            return owner
        case ast.Name(id=name):
            return variables_of(function).get(name)
        case ast.Attribute(value=holder, attr=name):
            found = inspect.getattr_static(_value(holder, function, owner), name, None)
            return getattr(found, "__func__", found)
    return None


def _callee(call: ast.Call, function: Any, owner: Any) -> tuple[Any, Any]:
    """The function, and the object whose method it is."""
    holder = _value(call.func.value, function, owner) if isinstance(call.func, ast.Attribute) else owner
    return _value(call.func, function, owner), holder


def deciding_words(function: Any, owner: Any, line: int | None = None) -> set[str]:
    """The names and strings in the tests that lead to a line of a hook. Without a line: in all of its tests."""
    if (syntax := _syntax(function)) is None:
        return set()
    if line is not None and syntax.lineno <= line <= (syntax.end_lineno or line):
        tests = list(_tests_before(syntax, line, _handler_of(syntax)))
        calls = (node for node in ast.walk(syntax) if isinstance(node, ast.Call) and node.lineno == line)
        helpers = [_callee(call, function, owner) for call in calls]
    else:
        tests = _tests_in(syntax)
        helpers = [_callee(node, function, owner) for node in ast.walk(syntax) if isinstance(node, ast.Call)]
    # A helper that raises or pauses decides by its own tests.
    stopping = (helper for helper in helpers if _stops(*helper))
    inside = {word for helper, holder in stopping for word in _words(_tests_in(_syntax(helper)), helper, holder)}
    if inside and line is None:
        tests += [node for node in ast.walk(syntax) if isinstance(node, ast.Expr)]
    return _words(tests, function, owner) | inside


def all_words(function: Any, owner: Any = None) -> set[str]:
    syntax = _syntax(function)
    return _words([syntax], function, owner) if syntax else set()


def _stops(helper: Any, holder: Any) -> bool:
    syntax = _syntax(helper)
    return syntax is not None and (
        any(isinstance(node, ast.Raise | ast.Assert) for node in ast.walk(syntax)) or asking(helper, holder) != "never"
    )


def _tests_in(syntax: ast.AST | None) -> list[ast.AST]:
    nodes = list(ast.walk(syntax)) if syntax else []
    tests = [test for node in nodes if isinstance(node, (*_BRANCHES, ast.Assert)) for test in conditions(node)]
    return [*tests, *(test for node in nodes if isinstance(node, ast.comprehension) for test in node.ifs)]


def _handler_of(syntax: Written) -> str:
    return syntax.args.args[-1].arg if syntax.args.args else ""


def _tests_before(node: ast.AST, line: int, handler: str) -> Iterator[ast.AST]:
    """Those around a line, and those of each earlier way out that lets the call through."""
    if isinstance(node, _BRANCHES):
        yield from conditions(node)
    elif isinstance(node, ast.Try) and any(each.lineno <= line for each in node.handlers):
        yield from node.body
    for child in ast.iter_child_nodes(node):
        spanned = [part for part in ast.walk(child) if isinstance(part, ast.stmt | ast.expr)]
        first = min((part.lineno for part in spanned), default=line + 1)
        last = max((part.end_lineno or 0 for part in spanned), default=0)
        if first <= line <= last:
            yield from _tests_before(child, line, handler)
        elif last < line and any(_lets_through(part, handler) for part in spanned):
            yield from _tests_in(child)


def _lets_through(node: ast.AST, handler: str) -> bool:
    """In a state hook, which has no handler, that is any way out but an error or a refusal."""
    if isinstance(node, ast.Return) and not isinstance(node.value, ast.Call | ast.Await | ast.Dict):
        return True
    return isinstance(node, ast.Continue | ast.Break) or (isinstance(node, ast.Return) and handler in names_in([node]))


def _words(roots: list[ast.AST], function: Any, owner: Any, depth: int = MAX_DEPTH) -> set[str]:
    syntax, found = _syntax(function), set()
    if syntax is None:
        return set()
    fed = feeding(syntax, roots)
    # A flag is fed by the tests under which it is set, too.
    setters = [test for value in fed[len(roots) :] for test in _tests_before(syntax, getattr(value, "lineno", 0), "")]
    for node in _without_questions([*fed, *feeding(syntax, setters)], function, owner):
        match node:
            case ast.Constant(value=str(word)) | ast.Attribute(attr=word) | ast.Name(id=word):
                found.add(word)
            case ast.Call() if depth:
                helper, holder = _callee(node, function, owner)
                if (written := _syntax(helper)) is not None:
                    returned = [part.value for part in ast.walk(written) if isinstance(part, ast.Return) and part.value]
                    body = [written.body] if isinstance(written, ast.Lambda) else []
                    found |= _words([*_tests_in(written), *returned, *body], helper, holder, depth - 1)
    return found


def _without_questions(roots: list[ast.AST], function: Any, owner: Any) -> Iterator[ast.AST]:
    """What a person is shown does not decide."""
    for node in roots:
        if not (isinstance(node, ast.Call) and _value(node.func, function, owner) is interrupt):
            yield node
            yield from _without_questions(list(ast.iter_child_nodes(node)), function, owner)


def asking(function: Any, owner: Any = None, depth: int = MAX_DEPTH) -> Asking:
    """Whether a function that is never run here calls `interrupt`, and does so before its work is done."""
    syntax = _syntax(function) if depth else None
    if syntax is None:
        return "never"
    calls: dict[ast.AST, Asking] = {
        node: _asks(node, function, owner, depth) for node in ast.walk(syntax) if isinstance(node, ast.Call)
    }
    if set(calls.values()) <= {"never"}:
        return "never"
    body: list[ast.AST] = [syntax.body] if isinstance(syntax, ast.Lambda) else list(syntax.body)
    for index, statement in enumerate(body):
        if any(calls.get(node) == "always" for node in _always_evaluated(statement)):
            before = [node for part in body[:index] for node in ast.walk(part)]
            later = [*getattr(statement, "body", ()), *body[index + 1 :]]
            leaves_early = any(isinstance(node, ast.Return) and _does_work(node) for node in before)
            is_first = any(map(_does_work, later)) or not any(node in calls for node in before)
            return "always" if is_first and not leaves_early else "sometimes"
    return "sometimes"


def _does_work(node: ast.AST) -> bool:
    return any(isinstance(part, ast.Call) for part in ast.walk(node))


def _asks(call: ast.Call, function: Any, owner: Any, depth: int) -> Asking:
    callee, holder = _callee(call, function, owner)
    is_imported_here = callee is None and isinstance(call.func, ast.Name) and call.func.id == interrupt.__name__
    return "always" if callee is interrupt or is_imported_here else asking(callee, holder, depth - 1)


def _always_evaluated(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    if isinstance(node, ast.BoolOp):
        parts: list[ast.AST] = [node.values[0]]
    elif isinstance(node, _BRANCHES):
        parts = conditions(node)
    else:
        parts = [] if isinstance(node, Written | ast.ExceptHandler) else list(ast.iter_child_nodes(node))
    for part in parts:
        yield from _always_evaluated(part)


def wrappers_of(function: Any) -> Iterator[Any]:
    """A function as it is called, and each that its decorators wrap."""
    for _ in range(MAX_DEPTH * 3):
        if function is None:
            return
        yield function
        function = getattr(function, "__wrapped__", None)
