"""Ending this process of a job, so that a fresh one takes its place."""

import contextlib
import json
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NoReturn

from stacklint.job import MODULES_FILE, NEXT_FILE, START_AGAIN
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.patching import real_exit
from stacklint.worker.runtime.state import current

MAX_STARTS = 25
"""Each start is for something new, such as one more variable. The last makes do with what it has."""


def may_start_again() -> bool:
    return current.has_job and current.job.start.number < MAX_STARTS


def start_again(**changes: Any) -> NoReturn:
    """`changes` are fields of `Start`. Nothing of the target is unwound."""
    start = replace(current.job.start, number=current.job.start.number + 1, **changes)
    if current.job.verbose:
        print(f"stacklint: starting {current.job.target} again, for {', '.join(changes)}", file=sys.stderr)
    Path(current.job.scratch, NEXT_FILE).write_text(json.dumps(asdict(start)))
    leave(START_AGAIN)


def leave(status: int) -> NoReturn:
    with contextlib.suppress(OSError):
        Path(current.job.scratch, MODULES_FILE).write_text(" ".join(frames.new_modules()), "utf-8", "replace")
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
    real_exit(status)
