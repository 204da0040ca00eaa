"""Running a capture in a guarded fork, while the user's process waits for it. Linux only."""

import asyncio
import contextlib
import gc
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from fcntl import LOCK_EX, flock
from pathlib import Path

# Bound now and from `posix`, since tests and tools such as gevent replace the ones in `os` and `time`.
from posix import O_RDONLY, WNOHANG, close, fork, waitpid
from posix import open as open_descriptor
from signal import alarm
from time import sleep

from stacklint.job import STACK_FILE, Job
from stacklint.worker.record.moment import Moment
from stacklint.worker.runtime.patching import real_exit
from stacklint.worker.runtime.state import current, observed

MAX_PAUSE_SECONDS = 10
"""The command waits, so that the files that its agent reads are still there. After this it goes on."""
MIN_DEADLINE_SECONDS = 10
_POLL_SECONDS = 0.005


class Forks:
    def __init__(self, mount: Callable[[], object]) -> None:
        self._mount = mount
        self._pending: dict[int, tuple[Job, int]] = {}
        self._running: list[int] = []
        self._is_guarded = False

    def capture(self, job: Job, moment: Moment) -> None:
        # stacklint takes this lock in turn, to wait for a fork that outlives the command.
        lock = open_descriptor(job.scratch, O_RDONLY)
        self._pending[threading.get_ident()] = job, lock
        try:
            flock(lock, LOCK_EX)
            with warnings.catch_warnings(action="ignore"):  # About forking with threads.
                pid = fork()
                if pid == 0:
                    self._work(job, moment)
        finally:
            del self._pending[threading.get_ident()]
            close(lock)
        self._running = [*filter(_is_running, self._running), pid]
        for _ in range(int(MAX_PAUSE_SECONDS / _POLL_SECONDS)):
            if not _is_running(pid):
                self._running = [other for other in self._running if other != pid]
                break
            sleep(_POLL_SECONDS)

    def after_fork(self) -> None:
        """Python calls this in every fork, the user's own too."""
        if not (pending := self._pending.get(threading.get_ident())):
            return
        job, lock = pending
        gc.freeze()  # The finalizers of the user's garbage are for the user's process to run.
        with _leaving_on_error(job):
            self._mount()
            from stacklint.worker import guard, mcp
            from stacklint.worker.guard import stops
            from stacklint.worker.record.detaching import detach
            from stacklint.worker.runtime import credentials, environment

            detach(except_for=lock)
            _extend_deadline(job)
            environment.install(credentials.placeholder_for)
            for module in (guard, credentials, stops, mcp):
                module.install()
            current.begin(job)
            guard.arm(job.scratch)
            self._is_guarded = True

    def _work(self, job: Job, moment: Moment) -> None:
        with _leaving_on_error(job):
            assert self._is_guarded
            from stacklint.worker.record.capturing import capture

            observed.times_blocked.clear()  # Those of other libraries' fork handlers.
            asyncio._set_running_loop(None)
            _allow_threads()
            capture(job, moment, lambda: _extend_deadline(job))
        real_exit(0)


def _is_running(pid: int) -> bool:
    try:
        return waitpid(pid, WNOHANG)[0] == 0
    except ChildProcessError:  # The user's own handler has reaped it.
        return False


def _extend_deadline(job: Job) -> None:
    """The kernel keeps it, since a fork may hang on a lock that another thread held."""
    alarm(int(max(job.timeout, MIN_DEADLINE_SECONDS)))


def _allow_threads() -> None:
    """A fork made at exit would refuse the probe its thread pool."""
    vars(threading)["_SHUTTING_DOWN"] = False
    if pools := sys.modules.get("concurrent.futures.thread"):
        vars(pools)["_shutdown"] = False


@contextlib.contextmanager
def _leaving_on_error(job: Job) -> Iterator[None]:
    """A fork must never return into the user's code."""
    try:
        yield
    except BaseException:
        try:
            Path(job.scratch, STACK_FILE).write_text(_without_message())
        finally:
            real_exit(1)


def _without_message() -> str:
    """The traceback and the type of the current error. Its text may quote anything that the process holds."""
    error = sys.exception()
    lines = traceback.format_tb(error.__traceback__ if error else None)
    return "".join(["Traceback (most recent call last):\n", *lines, type(error).__name__])
