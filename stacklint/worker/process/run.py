"""One job from start to exit: try the entries, then describe and probe what they built.

Whatever stops the target (running a graph, `input()`, the deadline) carries on from inside that call: `proceed` is
entered again on top of the target's stack, takes the remaining attempts and ends the process there. So no `except` or
`finally` of the user's runs. The target gets an exception only where it has more agents to build behind the stop:
`SkippedCall` in rewritten code, and `CellStopped` in a notebook.
"""

import asyncio
import contextlib
import contextvars
import gc
import importlib.util
import os
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NoReturn

from stacklint.job import STACK_FILE, Job
from stacklint.snapshot import Place, Problem
from stacklint.worker import guard, mcp, spy
from stacklint.worker.guard import stops
from stacklint.worker.load import frameworks
from stacklint.worker.load.attempt import Attempt
from stacklint.worker.load.entries import Loader
from stacklint.worker.load.goal import goal, running_sites
from stacklint.worker.load.made_up import arguments, constructors, optional_keys, settings_fields, variables
from stacklint.worker.load.made_up.confinement import may_make_up
from stacklint.worker.load.outside import masked_message
from stacklint.worker.load.reach import entering
from stacklint.worker.load.skipping import skip_step
from stacklint.worker.load.skipping.caused_by_us import SkippedCall
from stacklint.worker.mcp import listing
from stacklint.worker.process import speedups, warm
from stacklint.worker.process.graphs import graphs_of
from stacklint.worker.process.load_result import LoadResult
from stacklint.worker.process.publishing import publish
from stacklint.worker.process.watchdog import Watchdog
from stacklint.worker.runtime import credentials, environment, frames
from stacklint.worker.runtime.restarts import leave, start_again
from stacklint.worker.runtime.state import Stop, current, observed
from stacklint.worker.spy import creations, graph_edits
from stacklint.worker.spy import profiles as spy_profiles

MIN_PROBE_SECONDS = 10
MAX_STOPS_IN_A_CELL = 3
MAX_SKIPS = 10
"""In one attempt. Past this, the target catches everything and tries again."""
_COLLECTION_THRESHOLDS = (500_000, 20, 100)
"""Rare enough not to slow an import, and often enough to bound a long run's garbage."""
_PROBE_THRESHOLDS = (30_000, 5, 10)
"""Each probe leaves a whole graph behind."""


_WITHOUT_LANGCHAIN = "what the nodes send to a model, and their tools, are unknown", "install the package `langchain`"


class CellStopped(BaseException):
    """Ends one cell of a notebook. The next ones may build more agents."""


def install_patches() -> None:
    environment.install(optional_keys.placeholder_unless_optional, variables.value_for)
    for module in (guard, credentials, creations, spy, graph_edits, spy_profiles, stops, mcp):
        module.install()
    for module in (arguments, settings_fields, constructors, entering, frameworks, speedups):
        module.install()


def execute(job: Job, lifeline: int) -> NoReturn:
    _redirect_streams(job)
    run = JobRun(job)
    current.begin(job, run)
    skip_step.install()
    frames.mark_preloaded()
    gc.set_threshold(*_COLLECTION_THRESHOLDS)
    guard.arm(job.scratch)
    run.watchdog.start(lifeline)  # After the guard, since at the deadline its thread runs the probes.
    if job.start.servers_to_ask:
        listing.ask_servers(job)
    run.proceed()


def _redirect_streams(job: Job) -> None:
    null = os.open(os.devnull, os.O_RDWR)
    os.dup2(null, 0)
    if not job.verbose:
        os.dup2(null, 2)
    os.dup2(2, 1)
    # Opened anew: on Windows the old ones have the ANSI code page, or write to the console past their descriptor.
    sys.stdin = open(0, encoding="utf-8", closefd=False)  # noqa: SIM115
    sys.stdout, sys.stderr = (
        open(number, "w", 1, "utf-8", "backslashreplace", closefd=False)  # noqa: SIM115
        for number in (1, 2)
    )


class JobRun:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.watchdog = Watchdog(job, self._time_out, self._may_end_wait)
        self._has_timed_out = False
        self._runner = asyncio.Runner()
        self._busy_runners: set[asyncio.Runner] = set()
        self._loader = Loader(job, self._wait)
        self._result = LoadResult(self._loader)
        self._attempts = self._loader.attempts()
        self._current: Attempt | None = None
        self._stops_in_attempt = self._skips = 0
        self._advancing = threading.Lock()  # Several threads of the target may be stopped at once.
        self._concluding = threading.Lock()  # Taken for good by the first thread that goes on to the probes.
        self._target_threads: set[threading.Thread] = set()
        self._publish_now: Callable[[Place | None], None] | None = None

    def proceed(self) -> NoReturn:
        self.watchdog.follow_this_thread()
        with self._reporting_our_bugs():
            while attempt := self._next_attempt():
                try:
                    attempt.run()
                except CellStopped:
                    pass
                except BaseException as error:
                    if attempt.kind != "prepare":
                        skip_step.restart_if_that_helps(error)
                    self._result.raised(attempt, error)
        self._conclude()

    def stop(self, event: Stop) -> NoReturn:
        if self._concluding.locked():
            if threading.current_thread() not in self._target_threads:
                raise stops.ProbeStopped  # A probed hook started this thread.
            _park()
        is_importing = self._current is not None and self._current.kind in ("import", "thread")
        event = replace(
            event,
            has_gone_on=goal.chain is not None,
            main_thread=frames.main_thread_place(),
            is_concurrent=_is_concurrent(),
            during_import=is_importing,
        )
        if self._may_skip(event):
            skip_step.require_rewritten(running_sites())
            self._skips += 1
            observed.stops += [replace(event, was_skipped=True, has_gone_on=True)] if spy.has_agent() else []
            raise SkippedCall(event.action)
        observed.stops.append(event)
        self._stops_in_attempt += 1
        if self._current and self._current.cell and self._stops_in_attempt <= MAX_STOPS_IN_A_CELL:
            raise CellStopped
        self.move_on()

    def move_on(self) -> NoReturn:
        if self._concluding.locked():
            _park()
        if _loop_is_running() or self._runner in self._busy_runners:  # It may run in another thread than this.
            self._runner = asyncio.Runner()
        if _loop_is_running():
            threading.Thread(target=self.proceed, daemon=True).start()
            _park()
        self.proceed()

    def _may_skip(self, event: Stop) -> bool:
        """The target goes on with a stand-in for the call, if it has yet to build an agent behind it."""
        if self._skips >= MAX_SKIPS or event.action not in ("calls a model", "waits for input", "runs a graph"):
            return False
        is_early = event.graph is None and not spy.has_agent() and goal.is_seeking()
        return (is_early or goal.open_chain is not None or goal.has_call_ahead(running_sites())) and may_make_up()

    def _next_attempt(self) -> Attempt | None:
        with self._advancing:
            self._result.finished(self._current)
            self._current = None if self._result.failure else next(self._attempts, None)
            self._stops_in_attempt = self._skips = 0
            return self._current

    def _wait(self, awaitable: Any) -> Any:
        """One loop and one context serve the factories and the probe, since an agent may be bound to them."""

        is_probe = spy.probing.get()

        async def waiting() -> Any:
            # A copy of the context: tasks that the target left on this loop are not part of the probe.
            if is_probe:
                context = contextvars.copy_context()
                context.run(spy.probing.set, True)
                return await asyncio.get_running_loop().create_task(awaitable, context=context)
            return await awaitable

        self._busy_runners.add(runner := self._runner)
        try:
            return runner.run(waiting())
        finally:
            self._busy_runners.discard(runner)

    def _may_end_wait(self, is_long: bool) -> bool:
        """An import, a named factory, or code that may reach a server can well build more after a wait."""
        attempt = self._current
        if attempt is None or attempt.is_essential or attempt.cell or self.job.permissions or self._concluding.locked():
            return False
        return is_long or (spy.has_agent() and not goal.lacks_agents())

    def _time_out(self, waited: float | None) -> None:
        self._has_timed_out = True
        place = frames.main_thread_place()
        if self._publish_now:
            with self._reporting_our_bugs():
                self._publish_now(place)
            leave(0)
        if not self._concluding.locked():
            self._result.timed_out(self._current, place, waited)
            self._runner = asyncio.Runner()
            self._conclude()

    def _conclude(self) -> NoReturn:
        if not self._concluding.acquire(blocking=False):
            _park()
        if warm.was_too_early() and not self.job.permissions:  # What was allowed must not be done twice.
            start_again(is_cold=True)
        if not spy.has_agent() and not spy.crashed_sites():
            variables.start_again_with_examples()
        if optional_keys.may_hide_an_agent() and not spy.crashed_sites():
            optional_keys.start_again_with_keys()
        listing.ask_and_start_again()
        again = observed.wants_confinement and bool(self.job.permissions)
        self._target_threads = set(threading.enumerate())
        self.watchdog.restart(max(self.job.timeout, MIN_PROBE_SECONDS))
        with self._reporting_our_bugs():
            spy.probing.set(True)
            gc.freeze()
            gc.set_threshold(*_PROBE_THRESHOLDS)
            has_built = spy.builds or spy.deep_calls or spy.user_graphs.compiled
            if not (has_built or spy_profiles.registrations or self.job.profile_of is not None):
                publish(self.job, self._result.snapshot(), done=True)
            elif not importlib.util.find_spec("langchain"):
                graphs = tuple(graph for _, graph in graphs_of(self._loader, []))
                observed.gaps.append(Problem(*_WITHOUT_LANGCHAIN, kind="no-langchain"))
                publish(self.job, replace(self._result.snapshot(), graphs=graphs), done=True)
            else:
                from stacklint.worker.process.inspection import Inspection  # This imports langchain.

                inspection = Inspection(self._loader, self._result)
                self._publish_now = inspection.give_up
                inspection.finish(progress=lambda: self.watchdog.restart(max(self.job.timeout, MIN_PROBE_SECONDS)))
            if current.recorder and not self._has_timed_out:  # Otherwise another run may get further.
                current.recorder.finish()
        if again:
            start_again(is_without_permissions=True, servers=[asdict(each) for each in observed.servers.values()])
        leave(0)

    @contextlib.contextmanager
    def _reporting_our_bugs(self) -> Iterator[None]:
        try:
            yield
        except Exception:
            Path(self.job.scratch, STACK_FILE).write_text(masked_message(traceback.format_exc()))
            leave(1)


def _loop_is_running() -> bool:
    return asyncio._get_running_loop() is not None


def _is_concurrent() -> bool:
    """Whether a function of the user's may be running more than once."""
    if not _loop_is_running():
        return threading.current_thread() is not threading.main_thread()
    codes = [getattr(task.get_coro(), "cr_code", None) for task in asyncio.all_tasks()]
    return any(code and frames.is_user_file(code.co_filename) and codes.count(code) > 1 for code in codes)


def _park() -> NoReturn:
    while True:
        threading.Event().wait()
