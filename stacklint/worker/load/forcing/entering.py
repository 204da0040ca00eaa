"""Starting on a route: running its outermost function or statement, with whatever that needs."""

import argparse
import ast
import contextlib
import functools
import gc
import inspect
import sys
from collections.abc import Callable, Iterator
from typing import Any

from stacklint.snapshot import Assumption
from stacklint.syntax.builders import FunctionNode
from stacklint.worker import spy
from stacklint.worker.guard import overlay
from stacklint.worker.load import importing
from stacklint.worker.load.assuming.arguments import call_with_made_up
from stacklint.worker.load.assuming.code import Code, namespace_of
from stacklint.worker.load.assuming.ledger import ledger
from stacklint.worker.load.assuming.standins import StandIn, text_for
from stacklint.worker.load.factories import server_arguments, settle
from stacklint.worker.load.forcing import leniency
from stacklint.worker.load.forcing.goals import Route, pursuit
from stacklint.worker.load.forcing.resuming import Wait, run_leniently
from stacklint.worker.load.forcing.swapping import live_functions, make_lenient
from stacklint.worker.tracing.journal import journal
from stacklint.worker.tracing.patching import intercept

MAX_YIELDS = 50


def install() -> None:
    intercept(argparse.ArgumentParser, "parse_known_args", _parse_arguments)


def steps_of(route: Route, wait: Wait) -> Iterator[tuple[str, Callable[[], object]]]:
    """Each with its label. A step may never return, so none follows another within one call."""
    entries = [
        route.points[-1],
        *(
            route.points[index - 1]
            for index, point in reversed(list(enumerate(route.points)))
            if isinstance(point.node, FunctionNode)
        ),
    ]
    for point in entries:
        name = getattr(point.scope, "name", "")
        owner = f"{point.owner.name}." if point.owner and name else ""
        label = f"`{owner}{name}(...)`" if name else f"line {point.top_statement.lineno}"
        yield label, functools.partial(_enter, route, point, wait)


def _enter(route: Route, point: Code, wait: Wait) -> None:
    if journal.job and not journal.forbids("write"):
        overlay.start(journal.job.scratch)
    pursuit.route, journal.is_forcing = route, True
    if pursuit.open_route is None:
        return
    if not namespace_of(point.source):
        importing.import_file(point.source)
    make_lenient(each.at(each.scope) for each in route.points)
    if isinstance(point.scope, ast.Module):
        run_leniently(point, _statements_to(point), namespace_of(point.source), wait)
    elif pursuit.open_route and (functions := live_functions(point.at(point.scope))):
        ledger.is_midway = True
        _call(point, functions[-1], wait)


def _statements_to(point: Code) -> list[ast.stmt]:
    """From the last one in which the module was stopped."""
    source, last = point.source, point.top_statement
    places = (stop.main_thread or stop.place for stop in journal.stops)
    lines = [site.line for place in places for site in place.sites[-1:] if site.path == source.path]
    earlier = (line for line in lines if line < last.lineno and source.cell_at(line) == source.cell_at(last.lineno))
    start = max(earlier, default=last.lineno)
    body = source.tree.body if source.tree else []
    return [each for each in body if (each.end_lineno or 0) >= start and each.lineno <= last.lineno]


def _call(point: Code, function: Any, wait: Wait) -> None:
    assert journal.job
    first = next(iter(inspect.signature(function).parameters), "")
    is_method = isinstance(point.source.parents[point.scope], ast.ClassDef) and first in ("self", "cls")
    if is_method and (owner := _class_of(point)):
        if function.__name__ in ("__init__", "__post_init__"):
            function = owner
        else:
            function = function.__get__(owner if first == "cls" else _instance(point, owner))
    if pursuit.open_route is None:
        return
    # A `config` that is only named so may as well be the application's own.
    written = str(inspect.signature(function))
    is_served = "RunnableConfig" in written or "ServerRuntime" in written or function.__name__ in journal.job.served
    result = call_with_made_up(function, server_arguments(function) if is_served else {})
    for _ in range(MAX_YIELDS):
        with contextlib.suppress(StopIteration, StopAsyncIteration):
            settle(result, wait)
        if not (pursuit.open_route and (inspect.isgenerator(result) or inspect.isasyncgen(result))):
            break


def _class_of(point: Code) -> Any:
    """The class, or if it is abstract a subclass that is not."""
    name, module = point.owner and point.owner.name, namespace_of(point.source).get("__name__")
    classes = [each for each in gc.get_objects() if issubclass(type(each), type) and each.__name__ == name]
    owner = next((each for each in reversed(classes) if each.__module__ == module), None)
    if owner is None or not inspect.isabstract(owner):
        return owner
    if concrete := next((each for each in owner.__subclasses__() if not inspect.isabstract(each)), None):
        return concrete
    owner.__abstractmethods__ = frozenset()
    return owner


def _instance(point: Code, owner: type) -> Any:
    """The application's own, if it has made one."""
    if existing := [each for each in gc.get_objects() if owner in type(each).__mro__]:
        return existing[-1]
    assert point.owner
    make_lenient(point.at(each) for each in point.owner.body if getattr(each, "name", "") == "__init__")
    try:
        return call_with_made_up(owner, {})
    except BaseException as error:
        if not leniency.may_pass(error):
            raise
    return object.__new__(type(owner.__name__, (owner,), {"__getattr__": StandIn().__getattr__}))


def _parse_arguments(original: Callable[..., Any], parser: Any, /, *args: Any, **kwargs: Any) -> Any:
    """The command line is empty, so each required option is made up."""
    if not journal.is_forcing or spy.probing.get() or sys.argv[1:]:
        return original(parser, *args, **kwargs)
    for group in parser._mutually_exclusive_groups:
        group.required = False
    made_up = {}
    for action in (each for each in parser._actions if each.required):
        action.required = False
        text = "1" if action.type in (int, float) else next(iter(action.choices or ()), text_for(action.dest))
        value = text
        with contextlib.suppress(Exception):
            value = action.type(text)
        made_up[action.dest] = [value] if action.nargs in ("+", "*") else value
        ledger.words[action.dest.lower()] = ledger.add(Assumption("argument", action.dest, "of the command line"))
    options, rest = original(parser, *args, **kwargs)
    vars(options).update(made_up)
    return options, rest
