"""Which way rewritten code goes while a route is open, and where it ends once the agent is built."""

import ast
import builtins
import inspect
from typing import Any

from stacklint.snapshot import Assumption
from stacklint.syntax.builders import called_name
from stacklint.worker import spy
from stacklint.worker.load.assuming.code import Code, first_line
from stacklint.worker.load.assuming.ledger import ledger
from stacklint.worker.load.assuming.standins import StandIn
from stacklint.worker.load.forcing.goals import Route, pursuit
from stacklint.worker.load.forcing.rewriting import codes
from stacklint.worker.tracing import frames
from stacklint.worker.tracing.journal import journal

_RUNS = ("invoke", "ainvoke", "stream", "astream", "astream_events")

_kept: list[Any] = []


def kept(function: Any) -> Any:
    """A function that is defined inside another must outlive it, to be called."""
    _kept.append(function)
    return function


def steered(key: int, value: Any) -> Any:
    code, route = codes[key], pursuit.open_route
    assert isinstance(code.node, ast.If | ast.IfExp)
    wanted = _direction(code, code.node, route) if route else None
    if wanted is None or wanted == bool(value):
        return value
    _assume_branch(code.at(code.node.test))
    return wanted


def items(key: int, value: Any) -> Any:
    code, route = codes[key], pursuit.open_route
    assert isinstance(code.node, ast.For)
    if route is None or not route.passes_through(*code.node.body) or not hasattr(value, "__len__") or value:
        return value
    _assume_branch(code.at(code.node.iter))
    return [tuple(StandIn() for _ in parts) if (parts := getattr(code.node.target, "elts", None)) else StandIn()]


def subject(key: int, value: Any) -> Any:
    code, route = codes[key], pursuit.open_route
    assert isinstance(code.node, ast.Match)
    pattern = next((case.pattern for case in code.node.cases if route and route.passes_through(case)), None)
    if pattern is None:
        return value
    constant = next((each.value for each in ast.walk(pattern) if isinstance(each, ast.MatchValue)), None)
    wanted = _evaluated(constant) if constant else StandIn()
    if wanted != value:
        _assume_branch(code.at(code.node.subject))
    return wanted


def tried(key: int) -> None:
    """The way to a fallback agent is an error."""
    code, route = codes[key], pursuit.open_route
    assert isinstance(code.node, ast.Try)
    for handler in code.node.handlers:
        if route and route.passes_through(handler):
            kind = _evaluated(getattr(handler.type, "elts", [handler.type])[0]) if handler.type else Exception
            assumption = ledger.add(Assumption("branch", "except", place=code.at(handler).place))
            ledger.sites |= {code.at(statement).site: assumption for statement in code.node.body}
            raise kind.__new__(kind)


def passed(key: int) -> None:
    """What follows the last use of the agent has nothing to show, and may be a server or a whole interface."""
    code, route = codes[key], pursuit.route
    if route is None or spy.probing.get() or route.points[-1].scope is not code.scope:
        return
    point = route.points[-1]
    calls = (node for node in ast.walk(point.top_statement if isinstance(code.scope, ast.Module) else code.scope))
    runs = [code.at(node) for node in calls if isinstance(node, ast.Call) and called_name(node) in _RUNS]
    last = max(each.site.end for each in (point, *runs) if each.scope is code.scope)
    if isinstance(point.node, ast.Call) and code.site.end >= last and journal.move_on:
        journal.move_on()


def _direction(code: Code, node: ast.If | ast.IfExp, route: Route) -> bool | None:
    body, orelse = (part if isinstance(part, list) else [part] for part in (node.body, node.orelse))
    if route.passes_through(*body) or route.passes_through(*orelse):
        return route.passes_through(*body)
    point = route.point_in(code.scope)
    if point is None or point.site.line < node.lineno:
        return None
    loop = next((above for _, above in code.steps_up() if isinstance(above, ast.For | ast.While)), None)
    exits = (ast.Return, ast.Break, ast.Continue) if loop and route.passes_through(loop) else ast.Return
    body_leaves, else_leaves = (bool(part) and isinstance(part[-1], exits) for part in (body, orelse))
    return None if body_leaves == else_leaves else else_leaves


def _assume_branch(test: Code) -> None:
    """Whatever the test reads is as good as made up, for as long as this route is open."""
    if "__name__" in ast.unparse(test.node):
        return
    assumption = ledger.add(Assumption("branch", test.quoted, place=test.place))
    namespace = next(frames.stack()).f_globals
    for node in ast.walk(test.node):
        is_owner = isinstance(test.source.parents[node], ast.Attribute)
        if isinstance(node, ast.Attribute) and not _is_called(test, node):
            ledger.words[node.attr.lower()] = assumption
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value.isupper():
            ledger.words[node.value.lower()] = assumption
        elif (
            isinstance(node, ast.Name)
            and not hasattr(builtins, node.id)
            and not inspect.ismodule(namespace.get(node.id))
        ):
            scopes = () if is_owner and not _is_called(test, test.source.parents[node]) else test.scopes
            ledger.names |= {(test.source.path, first_line(scope), node.id): assumption for scope in scopes}


def _is_called(code: Code, node: ast.AST) -> bool:
    return getattr(code.source.parents[node], "func", None) is node


def _evaluated(expression: ast.expr) -> Any:
    frame = next(frames.stack())
    return eval(ast.unparse(expression), frame.f_globals, frame.f_locals)
