"""What happens when a step of the user's code fails through our doing: it gets a stand-in, and the code goes on.

Only rewritten code can go on. If the step runs as it is written, the job starts again with the user's files
rewritten. So a target that works runs untouched, and nothing is tried twice in one process.
"""

import ast
import builtins
import importlib.machinery
import sys
import textwrap
import threading
from collections import Counter
from collections.abc import Callable, Iterable
from types import CodeType, ModuleType
from typing import Any, ClassVar

from stacklint.snapshot import Assumption, Problem, Site
from stacklint.syntax.blanks import is_driver
from stacklint.syntax.builders import builder_calls, called_name
from stacklint.syntax.scopes import LOOPS
from stacklint.worker import spy
from stacklint.worker.guard import failures
from stacklint.worker.load.goal import goal, running_sites
from stacklint.worker.load.made_up import optional_keys, variables
from stacklint.worker.load.made_up.assumptions import assumptions
from stacklint.worker.load.made_up.confinement import may_make_up
from stacklint.worker.load.made_up.standins import by_name
from stacklint.worker.load.skipping.caused_by_us import (
    SkippedCall,
    is_caused_by_us,
    is_switched_off,
    refused_for_want_of,
)
from stacklint.worker.load.skipping.compiling import compiled, is_rewriting, was_rewritten
from stacklint.worker.load.skipping.rewriting import RUNTIME, codes
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.patching import intercept
from stacklint.worker.runtime.restarts import start_again
from stacklint.worker.runtime.state import current, observed
from stacklint.worker.source.code import Code, at_site, source_of
from stacklint.worker.source.handlers import has_fallback, leaves

_RUNS = ("invoke", "ainvoke", "stream", "astream", "astream_events")
_OF_LOCKS = ("_thread", "threading", "asyncio.locks")
MAX_REPEATS = 25
"""Past this many failures of one step, the target is in a loop that will not end."""
MAX_CAUSE_CHARACTERS = 120

_failures: Counter[ast.AST] = Counter()


_kept: list[Any] = []


class _HeadValue(threading.local):
    """The value of the head of a compound statement, from one rewritten statement to the next."""

    def take(self) -> Any:
        return vars(self).pop("value")


held = _HeadValue()


def install() -> None:
    intercept(importlib.machinery.SourceFileLoader, "get_code", _module_code)
    intercept(importlib.machinery.SourceFileLoader, "exec_module", _execute_module)
    setattr(builtins, RUNTIME, sys.modules[__name__])


def restart_if_that_helps(error: BaseException, at: Code | None = None) -> None:
    """Ends this process if another start would get past the error: with more variables, or with rewritten code."""
    failed = _sites_behind(error)
    if not goal.is_seeking(failed) or _is_handled(error):
        return
    if not isinstance(error, SkippedCall) and failures.refusal_behind(error) is None:
        variables.start_again_beside_script(error)
        variables.start_again_with_examples(error)
        variables.start_again_with([name for each in _causes(error) for name in refused_for_want_of(each)])
        if assumptions.optional_keys and is_caused_by_us(error, at):
            optional_keys.start_again_with_keys()
    # A handler on the way may have put an error of its own around ours.
    if (is_caused_by_us(error, at) or any(map(is_caused_by_us, _causes(error)[1:]))) and may_make_up():
        require_rewritten(failed)


def is_skippable(error: BaseException, at: Code | None = None) -> bool:
    """Whether a stand-in may take the place of what failed. `at` is as for `is_caused_by_us`."""
    is_open = goal.is_seeking(_sites_behind(error)) and not _is_handled(error)
    return is_open and is_caused_by_us(error, at) and may_make_up()


def _sites_behind(error: BaseException) -> list[Site]:
    return [site for each in _causes(error) for site in frames.user_sites(each)]


def require_rewritten(sites: Iterable[Site]) -> None:
    """Returns only if the code at each site can go on after a failure."""
    if not all(was_rewritten(code) for code in map(at_site, sites) if code):
        start_again(is_rewriting=True)


def may_skip(key: int, *, is_entering: bool = False) -> bool:
    error, step = _current(), codes[key]
    failing = step if is_entering else _failing(error) or step
    is_waypoint = goal.chain is not None and goal.chain.passes_through(step.node)
    if is_waypoint and not goal.has_call_ahead([step.site]):
        return False
    # A helper that gives up has no result to go on with. Its caller's step gets the stand-in.
    if (leaves(failing.node) or leaves(step.node)) and (not goal.is_on_the_way(step) or is_switched_off(step)):
        return False
    if _failures[step.node] >= MAX_REPEATS:
        return False
    restart_if_that_helps(error, at := step if is_entering else None)
    if not is_skippable(error, at):
        return False
    _failures[step.node] += 1
    problem = failures.problem_of(error)
    if isinstance(error, SkippedCall):
        advice = "build the agent before this point, or in the target's `setup` setting"
        problem = Problem(f"the target {error} before it builds an agent", advice, problem.place)
    observed.skipped_steps.append(problem)
    cause = (
        f"it {error}"
        if isinstance(error, SkippedCall)
        else textwrap.shorten(problem.message, MAX_CAUSE_CHARACTERS, placeholder="…")
    )
    assumption = assumptions.add(Assumption("result", failing.quoted, cause, failing.place))
    assumptions.sites[failing.site] = assumption
    assumptions.files[failing.source.path] = None
    return True


def attempted(key: int, evaluate: Callable[[], Any], name: str) -> Any:
    try:
        return evaluate()
    except BaseException:
        if not may_skip(key):
            raise
        return by_name(name)


def kept(function: Any) -> Any:
    """A function that is defined inside another must outlive it, to be called."""
    _kept.append(function)
    return function


def leave_chain_if_done(key: int) -> None:
    """Leaves a call chain behind the last use of its agent, or once it has missed its call.

    What follows has nothing to show, and may be a server or a whole interface.
    """
    code, chain = codes[key], goal.chain
    if chain is None or spy.probing.get() or (point := chain.point_in(code.scope)) is None:
        return
    may_repeat = any(isinstance(above, LOOPS) for each in chain.points for _, above in each.steps_up())
    if point is chain.points[-1]:
        calls = ast.walk(point.top_statement if isinstance(code.scope, ast.Module) else code.scope)
        runs = [code.at(node) for node in calls if isinstance(node, ast.Call) and called_name(node) in _RUNS]
        last = max(each.site.end for each in (point, *runs) if each.scope is code.scope)
    elif goal.open_chain and not may_repeat:
        last = point.site.end
    else:
        return
    is_done = (
        isinstance(point.node, ast.Call)
        and code.site.end >= last
        and not goal.has_call_ahead([code.site, *running_sites()[1:]])
    )
    if is_done and current.control:
        Entered.release_locks()
        current.control.move_on()


class Entered:
    """A context manager that gives a stand-in if it cannot be entered."""

    _holding_locks: ClassVar[dict["Entered", int]] = {}
    """Each with the thread that has entered it."""

    def __init__(self, key: int, manager: Any, name: str) -> None:
        self._key, self._manager, self._name = key, manager, name

    @classmethod
    def release_locks(cls) -> None:
        """Those of code that is left where it stands, which would block each later step that needs one."""
        for each in [each for each, thread in cls._holding_locks.items() if thread == threading.get_ident()]:
            del cls._holding_locks[each]
            lock, each._manager = each._manager, None
            lock.release()

    def __enter__(self) -> Any:
        try:
            return self._noted(self._manager.__enter__())
        except BaseException:
            return self._instead()

    def __exit__(self, *error: object) -> Any:
        self._holding_locks.pop(self, None)
        return self._manager is not None and self._manager.__exit__(*error)

    async def __aenter__(self) -> Any:
        try:
            return self._noted(await self._manager.__aenter__())
        except BaseException:
            return self._instead()

    async def __aexit__(self, *error: object) -> Any:
        self._holding_locks.pop(self, None)
        return self._manager is not None and await self._manager.__aexit__(*error)

    def _noted(self, result: Any) -> Any:
        if type(self._manager).__module__ in _OF_LOCKS:
            self._holding_locks[self] = threading.get_ident()
        return result

    def _instead(self) -> Any:
        if not may_skip(self._key, is_entering=True):
            raise _current()
        self._manager = None
        return by_name(self._name)


def _current() -> BaseException:
    error = sys.exception()
    assert error
    return error


def _failing(error: BaseException) -> Code | None:
    """The part of the step itself that raised."""
    return next(map(at_site, reversed(frames.user_sites(error))), None)


def _causes(error: BaseException) -> list[BaseException]:
    """The error, and those behind it."""
    causes = [error]
    for each in causes:
        behind = (each.__cause__ or each.__context__, failures.first_cause(each))
        causes += dict.fromkeys(other for other in behind if other and other not in causes)
    return causes


def _is_handled(error: BaseException) -> bool:
    if isinstance(error, SkippedCall):
        return False
    for frame in filter(frames.is_user_frame, frames.stack()):
        source = source_of(frame.f_code.co_filename)
        own = [*builder_calls(source), *goal.building_calls(source)] if source else []
        if has_fallback(frame, type(error), [*own, *(goal.chain.waypoints if goal.chain else ())]):
            return True
    return False


def _module_code(original: Callable[..., CodeType | None], loader: Any, name: str, /) -> CodeType | None:
    source = source_of(loader.path) if is_rewriting() or is_driver(loader.path) else None
    return compiled(source, source.tree.body) if source and source.tree else original(loader, name)


def _execute_module(original: Callable[..., None], loader: Any, module: ModuleType, /) -> None:
    try:
        original(loader, module)
    except BaseException as error:
        if frames.is_user_file(loader.path):
            restart_if_that_helps(error)  # While the module is still in `sys.modules`, where its names are looked up.
        raise
