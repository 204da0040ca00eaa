"""Whether a middleware turns an error into a message."""

import ast
from collections.abc import Iterable, Iterator
from typing import Literal

from stacklint.kit.code.hooks import HookSyntax, user_hooks
from stacklint.kit.code.search import project_of
from stacklint.snapshot import Function, Middleware, Snapshot
from stacklint.snapshot.options import ErrorKind
from stacklint.syntax.catching import attempts_around, classes_in
from stacklint.syntax.flow import outcomes_of
from stacklint.syntax.scopes import AnyFunction, last_name
from stacklint.syntax.values import Value

Handling = Literal["always", "maybe", "never"]
_End = Literal["answer", "raise", "fall"]

_NO_FAILURES = {"GraphBubbleUp", "GraphInterrupt", "ParentCommand", "CancelledError", "KeyboardInterrupt", "SystemExit"}
_ALIASES = {"IOError": "OSError", "EnvironmentError": "OSError"}


def handling(layer: Middleware, snapshot: Snapshot, error: ErrorKind) -> Handling:
    """What its `wrap_tool_call` does with an error of a tool, if `options.tools` does not leave that tool out."""
    if "wrap_tool_call" not in layer.events:
        return "never"
    if hooks := list(user_hooks(layer, snapshot, "wrap_tool_call")):
        return _together(_by_own_wrapper(hook, error) for hook in hooks)
    is_handler, retry = layer.is_a("ToolErrorMiddleware"), layer.options.retry
    if not is_handler and retry is None:
        return "never" if layer.package.startswith(("langchain", "deepagents")) else "maybe"
    by_function = [_by_function(each, snapshot, error, may_decline=is_handler) for each in layer.options.error_handlers]
    verdict = _together(by_function or ["always"])
    if retry is None or verdict == "never":
        return verdict
    if retry.raises_at_the_end:
        return "never"
    if retry.errors is None:
        return "maybe"
    matches = _matches({kind.lineage[0] for kind in retry.errors}, error)
    return verdict if matches else "maybe" if matches is None else "never"


def _together(verdicts: Iterable[Handling]) -> Handling:
    distinct = set(verdicts)
    return distinct.pop() if len(distinct) == 1 else "maybe"


def _by_function(function: Function | None, snapshot: Snapshot, error: ErrorKind, *, may_decline: bool) -> Handling:
    body = project_of(snapshot).body_of(function) if function else None
    if body is None or not isinstance(body.node, AnyFunction):
        return "maybe"
    parameters = [each.arg for each in (*body.node.args.posonlyargs, *body.node.args.args) if each.arg != "self"]
    run = _ErrorPaths(body.at(body.node), parameters[0] if parameters else None, error, may_decline=may_decline)
    ends = run.returning(body.node.body) if isinstance(body.node, ast.Lambda) else run.ends(body.node.body)
    return _together("never" if end == "raise" or (end == "fall" and may_decline) else "always" for end in ends)


def _by_own_wrapper(hook: HookSyntax, error: ErrorKind) -> Handling:
    calls = hook.handler_calls()
    if hook.hook.calling.wrappers or not calls:
        return "maybe"
    return _together(verdict for call in calls for verdict in _on_the_way_out(call, error))


def _on_the_way_out(call: Value, error: ErrorKind) -> Iterator[Handling]:
    for above in attempts_around(call):
        if isinstance(above, ast.With):
            yield "maybe"
            continue
        for clause in above.handlers:
            matches = clause.type is None or _matches(set(classes_in(call.at(clause.type))), error)
            if matches is False:
                continue
            ends = _ErrorPaths(call, clause.name, error, may_decline=False).ends(clause.body)
            if "fall" in ends and any(_raises_later(node, above) for node in call.body.nodes):
                ends.add("raise")
            if ends - {"raise"}:
                yield "always"
            yield from _on_the_way_out(call.at(above), error) if "raise" in ends else ()
            if matches:
                return
    if call.body.caller:
        yield from _on_the_way_out(call.body.caller, error)
    else:
        yield "never"


def _raises_later(node: ast.AST, attempt: ast.AST) -> bool:
    return isinstance(node, ast.Raise) and node.lineno > getattr(attempt, "end_lineno", 0)


def _matches(classes: set[str], error: ErrorKind) -> bool | None:
    """Whether the error is of one of the classes. None if only some such errors are, or if a variable holds them."""
    classes = {_ALIASES.get(name, name) for name in classes} - _NO_FAILURES
    if not classes.isdisjoint(error.lineage):
        return True
    is_open = any(not name.lstrip("_")[:1].isupper() or name.isupper() for name in classes)
    is_narrower = bool(classes) if error.subclasses is None else not classes.isdisjoint(error.subclasses)
    return None if is_open or is_narrower else False


class _ErrorPaths:
    """Plays the code that is handed an error, and takes both ways at any test but one of the error's class."""

    def __init__(self, near: Value, name: str | None, error: ErrorKind, *, may_decline: bool) -> None:
        self._near, self._name, self._error, self._may_decline = near, name, error, may_decline

    def ends(self, statements: list[ast.stmt]) -> set[_End]:
        ends: set[_End] = {"fall"}
        for statement in statements:
            if "fall" in ends:
                ends = (ends - {"fall"}) | self._ends_of(statement)
        return ends

    def returning(self, result: ast.expr | None) -> set[_End]:
        if isinstance(result, ast.IfExp):
            arms = {True: result.body, False: result.orelse}
            return {end for way in outcomes_of(result.test, self._test) for end in self.returning(arms[way])}
        if result is None or not self._may_decline:
            return {"raise" if self._may_decline else "answer", *self._from_helpers(result)}
        origins = self._near.at(result).origins()
        return self._from_helpers(result).union(*map(_as_answer, origins))

    def _ends_of(self, statement: ast.stmt) -> set[_End]:
        match statement:
            case ast.Raise():
                return {"raise"}
            case ast.Return(value=result):
                return self.returning(result)
            case ast.If(test=test, body=body, orelse=otherwise):
                arms = {True: body, False: otherwise}
                return {end for way in outcomes_of(test, self._test) for end in self.ends(arms[way])}
        inner = [node for node in ast.walk(statement) if isinstance(node, ast.Raise | ast.Return)]
        return {"fall", *self._from_helpers(statement), *(end for node in inner for end in self._ends_of(node))}

    def _from_helpers(self, code: ast.AST | None) -> set[_End]:
        callees = filter(None, (self._near.at(node).callee() for node in ast.walk(code))) if code else ()
        return {"raise" for callee in callees for node in callee.nodes if isinstance(node, ast.Raise)}

    def _test(self, test: ast.AST) -> bool | None:
        match test:
            case ast.Call(func=ast.Name(id="isinstance"), args=[tested, kinds]) if last_name(tested) == self._name:
                return _matches(set(classes_in(self._near.at(kinds))), self._error)
        return None


def _as_answer(origin: Value) -> set[_End]:
    """An `on_error` that returns None lets the error go on."""
    match origin.node:
        case ast.Constant(value=None):
            return {"raise"}
        case ast.Constant() | ast.JoinedStr() | ast.BinOp() | ast.List():
            return {"answer"}
        case ast.Call() if origin.called() in ("str", "repr", "format", "join", "dumps"):
            return {"answer"}
    return {"answer", "raise"}
