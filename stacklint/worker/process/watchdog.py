"""The deadline of a job, and the end of a job whose supervisor is gone."""

import contextlib
import faulthandler
import os
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from stacklint.job import STACK_FILE, Job
from stacklint.paths import remove_overlay_links
from stacklint.worker.guard.exemption import unconfined
from stacklint.worker.tracing import frames
from stacklint.worker.tracing.patching import real_exit

TICK_SECONDS = 0.1
MIN_FROZEN_SECONDS = 5
MAX_IMPORT_SECONDS = 60
"""Importing a library is not the target's doing, so up to this much of it is not counted."""


class Watchdog:
    def __init__(self, job: Job, on_timeout: Callable[[], object]) -> None:
        self._timeout, self._scratch = job.timeout, job.scratch
        self._on_timeout = on_timeout
        self._stack_file = Path(job.scratch, STACK_FILE).open("w")  # noqa: SIM115
        self._remaining = job.timeout
        self._credit = float(MAX_IMPORT_SECONDS)

    def start(self) -> None:
        faulthandler.enable(self._stack_file)
        threading.Thread(target=self._watch, daemon=True).start()

    def restart(self, seconds: float) -> None:
        self._remaining = seconds
        with contextlib.suppress(OSError):
            unconfined(os.utime, self._stack_file.name)  # The supervisor extends its own deadline by this.

    def _watch(self) -> None:
        supervisor, pause, last = os.getppid(), threading.Event(), time.monotonic()
        while os.getppid() == supervisor:
            # This fires only if native code holds the interpreter, and so keeps this thread from its next turn.
            faulthandler.dump_traceback_later(self._timeout + MIN_FROZEN_SECONDS, file=self._stack_file, exit=True)
            pause.wait(TICK_SECONDS)
            elapsed, last = time.monotonic() - last, time.monotonic()
            if self._credit > 0 and _is_importing_library():
                self._credit -= elapsed
            else:
                self._remaining -= elapsed
            if self._remaining < 0:
                self._remaining = self._timeout
                threading.Thread(target=self._on_timeout, daemon=True).start()
        unconfined(remove_overlay_links, self._scratch)
        real_exit(1)


def _is_importing_library() -> bool:
    for frame in frames.stack(sys._current_frames().get(threading.main_thread().ident or 0)):
        if frames.is_user_frame(frame):
            break
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            return True
    return False
