"""The deadline of a job, and the end of a job whose supervisor is gone."""

import _thread
import contextlib
import faulthandler
import math
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path

from stacklint.job import STACK_FILE, Job
from stacklint.worker import spy
from stacklint.worker.guard.exemption import unconfined
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.patching import real_exit
from stacklint.worker.runtime.state import current

TICK_SECONDS = 0.1
MIN_FROZEN_SECONDS = 5
MAX_IMPORT_SECONDS = 60
"""Importing a library is not the target's doing, so up to this much of it is not counted."""
MIN_PATIENCE_SECONDS = 5
_NEWS_SECONDS = 1
_PATIENCE_SHARE = 1 / 12
_LONG_WAIT = 3
"""In rounds of the patience."""
_IDLE_SHARE = 0.05
_WAITING_IN = ("selectors", "threading", "asyncio.runners", "asyncio.windows_events")
"""The modules of a waiting thread's innermost frame. Under uvloop that is `asyncio.runners`."""


class Watchdog:
    def __init__(
        self, job: Job, on_timeout: Callable[[float | None], object], may_end_wait: Callable[[bool], bool]
    ) -> None:
        """A target that only waits, as a chat bot does, may time out early. `on_timeout` is then told after how long.

        `may_end_wait` is told whether the wait has been long, with no thread at work.
        """
        self._patience = max(MIN_PATIENCE_SECONDS, job.timeout * _PATIENCE_SHARE)
        self._may_end_wait = may_end_wait
        self._idle_rounds, self._work_seconds = 0, 0.0
        self._waited, self._builds = 0.0, 0
        self._target_thread = threading.get_ident()
        self._timeout = job.timeout
        self._on_timeout = on_timeout
        self._stack_file = Path(job.scratch, STACK_FILE).open("w")  # noqa: SIM115
        self._remaining, self._told_at = job.timeout, -math.inf
        self._credit = float(MAX_IMPORT_SECONDS)

    def start(self, lifeline: int) -> None:
        """`lifeline` is a pipe that ends when the supervisor is gone."""
        current.own_descriptors.update((lifeline, self._stack_file.fileno()))
        faulthandler.enable(self._stack_file)
        _thread.start_new_thread(_leave_at_end_of, (lifeline,))
        threading.Thread(target=self._watch, daemon=True).start()

    def follow_this_thread(self) -> None:
        self._target_thread, self._waited = threading.get_ident(), 0

    def restart(self, seconds: float) -> None:
        self._remaining = seconds
        if time.monotonic() > self._told_at + _NEWS_SECONDS:
            self._told_at = time.monotonic()
            with contextlib.suppress(OSError):
                unconfined(os.utime, self._stack_file.name)  # The supervisor extends its own deadline by this.

    def _watch(self) -> None:
        pause, last = threading.Event(), time.monotonic()
        while True:
            # This fires only if native code holds the interpreter, and so keeps this thread from its next turn.
            faulthandler.dump_traceback_later(self._timeout + MIN_FROZEN_SECONDS, file=self._stack_file, exit=True)
            pause.wait(TICK_SECONDS)
            elapsed, last = time.monotonic() - last, time.monotonic()
            if self._credit > 0 and _is_importing_library():
                self._credit -= elapsed
            else:
                self._remaining -= elapsed
            if (waited := self._ended_wait(elapsed)) or self._remaining < 0:
                self._remaining = self._timeout
                threading.Thread(target=self._on_timeout, args=(waited,), daemon=True).start()

    def _ended_wait(self, elapsed: float) -> float | None:
        if self._builds != len(spy.builds):
            self._waited, self._idle_rounds, self._builds = 0, 0, len(spy.builds)
        elif (stack := frames.thread_stack(self._target_thread)) and frames.module_of(stack[0]) in _WAITING_IN:
            self._waited += elapsed
        if self._waited < self._patience:
            return None
        worked, self._work_seconds = time.process_time() - self._work_seconds, time.process_time()
        self._waited, self._idle_rounds = 0, self._idle_rounds + 1 if worked < self._patience * _IDLE_SHARE else 1
        return self._patience * self._idle_rounds if self._may_end_wait(self._idle_rounds >= _LONG_WAIT) else None


def _leave_at_end_of(pipe: int) -> None:
    with contextlib.suppress(OSError):
        os.read(pipe, 1)
        real_exit(1)


def _is_importing_library() -> bool:
    for frame in frames.thread_stack(threading.main_thread().ident):
        if frames.is_user_frame(frame):
            break
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            return True
    return False
