"""What happens when a step of the user's code fails through our doing: it gets a stand-in, and the code goes on."""

import ast
import sys
import textwrap
from collections import Counter
from collections.abc import Callable
from typing import Any

from stacklint.snapshot import Assumption, Problem
from stacklint.syntax.builders import builder_calls
from stacklint.worker import spy
from stacklint.worker.guard import failures
from stacklint.worker.load.assuming import variables
from stacklint.worker.load.assuming.code import Code, at_site
from stacklint.worker.load.assuming.handlers import has_fallback, leaves
from stacklint.worker.load.assuming.ledger import ledger
from stacklint.worker.load.assuming.standins import by_name
from stacklint.worker.load.forcing.excuses import Skipped, is_excused, site_of
from stacklint.worker.load.forcing.goals import pursuit
from stacklint.worker.load.forcing.rewriting import codes
from stacklint.worker.load.forcing.swapping import make_lenient
from stacklint.worker.tracing import frames

MAX_REPEATS = 25
"""Past this many failures of one step, the target is in a loop that will not end."""
MAX_CAUSE_CHARACTERS = 120

passed_over: list[Problem] = []
_failures: Counter[ast.AST] = Counter()


def may_pass(error: BaseException, at: Code | None = None) -> bool:
    if not pursuit.is_on or _is_handled(error):
        return False
    if not isinstance(error, Skipped) and failures.refusal_behind(error) is None:
        variables.start_again_if_it_helps(error)
    return is_excused(error, at)


def may_retry(error: BaseException) -> bool:
    return pursuit.is_on and not _is_handled(error) and variables.move_beside_script(error)


def retries(key: int) -> bool:
    """The step is tried again once the functions under it are lenient, so that only the failing part is lost."""
    error = _current()
    if may_retry(error):
        return True
    below = (at_site(site_of(entry)) for entry in failures.entries(error))
    if not (may_pass(error) and make_lenient(code.at(code.scope) for code in below if code)):
        return False
    step, start = codes[key], pursuit.started
    spy.forget(lambda call: call.order > start and any(step.holds(site) for site in call.place.sites))
    return True


def forgives(key: int, *, is_entering: bool = False) -> bool:
    error, step = _current(), codes[key]
    failing = step if is_entering else _failing(error) or step
    is_waypoint = pursuit.route is not None and pursuit.route.passes_through(step.node)
    # A helper that gives up has no result to go on with. Its caller's step gets the stand-in.
    if is_waypoint or (leaves(failing.node) and not pursuit.is_on_the_way(step)):
        return False
    _failures[step.node] += 1
    if _failures[step.node] > MAX_REPEATS or not may_pass(error, step if is_entering else None):
        return False
    problem = failures.problem_of(error)
    if isinstance(error, Skipped):
        advice = "build the agent before this point, or in the target's `setup` setting"
        problem = Problem(f"the target {error} before it builds an agent", advice, problem.place)
    passed_over.append(problem)
    cause = (
        f"it {error}"
        if isinstance(error, Skipped)
        else textwrap.shorten(problem.message, MAX_CAUSE_CHARACTERS, placeholder="…")
    )
    assumption = ledger.add(Assumption("result", failing.quoted, cause, failing.place))
    ledger.sites[failing.site] = assumption
    ledger.files[failing.source.path] = None
    return True


def attempted(key: int, evaluate: Callable[[], Any], name: str) -> Any:
    while True:
        try:
            return evaluate()
        except BaseException:
            if retries(key):
                continue
            if not forgives(key):
                raise
            return by_name(name)


class Entered:
    """A context manager that gives a stand-in if it cannot be entered."""

    def __init__(self, key: int, manager: Any, name: str) -> None:
        self._key, self._manager, self._name = key, manager, name

    def __enter__(self) -> Any:
        try:
            return self._manager.__enter__()
        except BaseException:
            return self._instead()

    def __exit__(self, *error: object) -> Any:
        return self._manager is not None and self._manager.__exit__(*error)

    async def __aenter__(self) -> Any:
        try:
            return await self._manager.__aenter__()
        except BaseException:
            return self._instead()

    async def __aexit__(self, *error: object) -> Any:
        return self._manager is not None and await self._manager.__aexit__(*error)

    def _instead(self) -> Any:
        if not forgives(self._key, is_entering=True):
            raise _current()
        self._manager = None
        return by_name(self._name)


def _current() -> BaseException:
    error = sys.exception()
    assert error
    return error


def _failing(error: BaseException) -> Code | None:
    """The part of the step itself that raised."""
    own = (entry for entry in failures.entries(error) if frames.is_user_frame(entry.tb_frame))
    return next((at_site(site_of(entry)) for entry in own), None)


def _is_handled(error: BaseException) -> bool:
    if isinstance(error, Skipped):
        return False
    for frame in filter(frames.is_user_frame, frames.stack()):
        code = at_site(frames.site_at(frame.f_code, frame.f_lasti))
        waypoints = [*(pursuit.route.waypoints if pursuit.route else ()), *(builder_calls(code.source) if code else ())]
        if has_fallback(frame, type(error), waypoints):
            return True
    return False
