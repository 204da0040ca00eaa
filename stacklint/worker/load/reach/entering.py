"""Starting on a call chain: running its outermost function or statement, with whatever that needs."""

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
from stacklint.snapshot.assumption import MARKER
from stacklint.syntax.builders import FunctionNode
from stacklint.worker import spy
from stacklint.worker.guard.kernel import confinement
from stacklint.worker.load import importing
from stacklint.worker.load.factories import note_call, server_arguments, settle
from stacklint.worker.load.frameworks import lifespan_of
from stacklint.worker.load.goal import CallChain, goal
from stacklint.worker.load.importing import Wait
from stacklint.worker.load.made_up.arguments import call_with_made_up
from stacklint.worker.load.made_up.assumptions import assumptions
from stacklint.worker.load.made_up.confinement import Unconfined, may_make_up
from stacklint.worker.load.made_up.standins import StandIn, text_for
from stacklint.worker.load.reach.call_chains import needs_arguments
from stacklint.worker.load.skipping import skip_step
from stacklint.worker.load.skipping.compiling import live_functions, rewrite_functions
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.patching import intercept, intercept_in
from stacklint.worker.runtime.state import current, observed
from stacklint.worker.source.code import Code, at_site, first_line, namespace_of

MAX_YIELDS = 50


def install() -> None:
    intercept(argparse.ArgumentParser, "parse_known_args", _parse_arguments)
    intercept_in("streamlit.elements.widgets.chat", "ChatMixin.chat_input", _chat_input, optional=True)


def steps_of(chain: CallChain, wait: Wait) -> Iterator[tuple[str, Callable[[], object]]]:
    """Each with its label. A step may never return, so none follows another within one call."""
    entries = [
        chain.points[-1],
        *(
            chain.points[index - 1]
            for index, point in reversed(list(enumerate(chain.points)))
            if isinstance(point.node, FunctionNode)
        ),
    ]
    for point in entries:
        name = getattr(point.scope, "name", "")
        owner = f"{point.owner.name}." if point.owner and name else ""
        label = f"`{owner}{name}(...)`" if name else f"line {point.top_statement.lineno}"
        yield label, functools.partial(_enter, chain, point, wait)


def _enter(chain: CallChain, point: Code, wait: Wait) -> None:
    goal.chain = chain
    if goal.open_chain is None:
        return
    if not namespace_of(point.source):
        importing.import_file(point.source)
    if goal.open_chain is None:
        return
    if isinstance(point.scope, ast.Module) and not importing.is_main_block(point.top_statement):
        _rewrite_if_swallowed(chain)
    elif not _has_run(point):
        has_native_code = current.recorder is not None and current.recorder.reads.is_unwatched
        if has_native_code and not isinstance(point.scope, ast.Module) and not may_make_up():
            raise Unconfined  # Nobody has called it, and nothing here would hold what it does.
        if confinement.is_proved:
            rewrite_functions(each.at(each.scope) for each in chain.points)
        _run(point, wait)
    else:
        _rewrite_if_swallowed(chain)
        assumptions.recall(*_key(point))
        _go_through(goal.entered.get(_key(point)), wait)


def _key(point: Code) -> tuple[str, int]:
    return point.source.path, first_line(point.top_statement if isinstance(point.scope, ast.Module) else point.scope)


def _has_run(point: Code) -> bool:
    """Whether running the code around it would repeat what has happened. Other arguments make another call."""
    if _key(point) in goal.entered:
        return True
    places = [each.place for each in observed.blocked] + [each.place for each in spy.builds]
    places += [stop.place for stop in observed.stops]
    scopes = (code.scope for place in places for code in map(at_site, place.sites) if code)
    function = point.at(point.scope)
    return isinstance(function.node, FunctionNode) and point.scope in scopes and not needs_arguments(function)


def _rewrite_if_swallowed(chain: CallChain) -> None:
    """The code has run without its agent. If its own handler caught an error of our making, it can get further."""
    has_handler = any(isinstance(node, ast.Try | ast.With) for each in chain.points for node in _around(each))
    if (
        has_handler
        and (observed.blocked or assumptions.made or assumptions.unset or observed.tools_unknown)
        and may_make_up()
    ):
        skip_step.require_rewritten(each.site for each in chain.points)


def _around(point: Code) -> Iterator[ast.AST]:
    return ast.walk(point.top_statement if isinstance(point.scope, ast.Module) else point.scope)


def _run(point: Code, wait: Wait) -> None:
    if isinstance(point.scope, ast.Module):
        importing.run_main_block(point.source, point.top_statement, namespace_of(point.source), wait)
    elif functions := live_functions(point.at(point.scope)):
        assumptions.is_midway = True
        _call(point, functions[-1], wait)


def _call(point: Code, function: Any, wait: Wait) -> None:
    first = next(iter(inspect.signature(function).parameters), "")
    is_method = isinstance(point.source.parents[point.scope], ast.ClassDef) and first in ("self", "cls")
    if is_method and (owner := _class_of(point)):
        if function.__name__ in ("__init__", "__post_init__"):
            function = owner
        else:
            function = function.__get__(owner if first == "cls" else _instance(point, owner))
    if goal.open_chain is None:
        return
    # A `config` that is only named so may as well be the application's own.
    written = str(inspect.signature(function))
    is_served = "RunnableConfig" in written or "ServerRuntime" in written or function.__name__ in current.job.served
    goal.entered[_key(point)] = None
    result = goal.entered[_key(point)] = call_with_made_up(function, server_arguments(function) if is_served else {})
    with contextlib.suppress(StopIteration, StopAsyncIteration):
        settle(result, wait)
    if goal.open_chain and (lifespan := lifespan_of(result)):
        note_call(lifespan)
        settle(lifespan(result), wait)
    _go_through(result, wait)


def _go_through(result: Any, wait: Wait) -> None:
    """A generator may build its agent only after some of its items."""
    for _ in range(MAX_YIELDS if inspect.isgenerator(result) or inspect.isasyncgen(result) else 0):
        is_stopped_inside = getattr(result, "ag_running", False) or getattr(result, "gi_running", False)
        if goal.open_chain is None or is_stopped_inside:
            return
        with contextlib.suppress(StopIteration, StopAsyncIteration):
            settle(result, wait)


def _class_of(point: Code) -> Any:
    """The class, or if it is abstract a subclass that is not."""
    name, module = point.owner and point.owner.name, namespace_of(point.source).get("__name__")
    classes = [each for each in gc.get_objects() if issubclass(type(each), type) and each.__name__ == name]
    owner = next((each for each in reversed(classes) if each.__module__ == module), None)
    if owner is None or not inspect.isabstract(owner):
        return owner
    if concrete := next((each for each in owner.__subclasses__() if not inspect.isabstract(each)), None):
        return concrete
    if not may_make_up():
        raise Unconfined
    owner.__abstractmethods__ = frozenset()
    return owner


def _instance(point: Code, owner: type) -> Any:
    """The application's own, if it has made one."""
    if existing := [each for each in gc.get_objects() if owner in type(each).__mro__]:
        return existing[-1]
    assert point.owner
    if confinement.is_proved:
        rewrite_functions(point.at(each) for each in point.owner.body if getattr(each, "name", "") == "__init__")
    try:
        return call_with_made_up(owner, {})
    except BaseException as error:
        skip_step.restart_if_that_helps(error)
        if not skip_step.is_skippable(error):
            raise
    return object.__new__(type(owner.__name__, (owner,), {"__getattr__": StandIn().__getattr__}))


def _parse_arguments(original: Callable[..., Any], parser: Any, /, *args: Any, **kwargs: Any) -> Any:
    """The command line is empty, so each required option is made up."""
    is_needed = any(each.required for each in (*parser._actions, *parser._mutually_exclusive_groups))
    if not (is_needed and goal.is_seeking() and not sys.argv[1:] and may_make_up()):
        return original(parser, *args, **kwargs)
    for group in parser._mutually_exclusive_groups:
        group.required = False
    made_up = {}
    for action in (each for each in parser._actions if each.required):
        action.required = False
        text = "1" if action.type in (int, float) else next(iter(action.choices or ()), text_for(action.dest))
        value = text
        assumptions.numbers.add(str(text))
        with contextlib.suppress(Exception):
            value = action.type(text)
        made_up[action.dest] = [value] if action.nargs in ("+", "*") else value
        assumptions.words[action.dest.lower()] = assumptions.add(
            Assumption("argument", action.dest, "of the command line")
        )
    options, rest = original(parser, *args, **kwargs)
    vars(options).update(made_up)
    return options, rest


def _chat_input(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Streamlit runs its script again with each message, and many build their agent only then."""
    answer, place = original(*args, **kwargs), frames.here()
    if answer is not None or spy.has_agent() or not place.sites or not (goal.is_seeking() and may_make_up()):
        return answer
    assumptions.sites[place.sites[0]] = assumptions.add(Assumption("argument", "chat_input", "a message", place))
    return MARKER
