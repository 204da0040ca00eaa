"""From the first play on, graphs may run, and nothing may leave the process, whatever `--allow` says."""

import asyncio
import contextlib
import os
import stat
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel
from langgraph.pregel import Pregel

from stacklint.worker import guard
from stacklint.worker.tracing.journal import journal
from stacklint.worker.tracing.patching import intercept, when_imported

SHORT_SLEEP = 0.005


def seal() -> None:
    assert journal.job
    if journal.job.allow:
        _cut_open_lines(journal.job.scratch)
    guard.withdraw_permissions()
    for owner, names in ((Pregel, ("invoke", "stream", "astream")), (BaseChatModel, ("generate", "agenerate"))):
        for name in names:
            setattr(owner, name, getattr(owner, name).__wrapped__)  # Without the stop that the guard put there.
    for module in (time, asyncio):
        when_imported(module.__name__, lambda loaded: intercept(loaded, "sleep", _sleep))


def _sleep(original: Callable[..., Any], delay: float, *args: Any, **kwargs: Any) -> Any:
    return original(min(delay, SHORT_SLEEP), *args, **kwargs)


def _cut_open_lines(scratch: str) -> None:
    """What the target was allowed to open while it loaded takes writes without any audit event."""
    null = os.open(os.devnull, os.O_RDWR)
    for entry in list(Path("/dev/fd").glob("*")):
        with contextlib.suppress(OSError):
            number, mode = int(entry.name), os.fstat(int(entry.name)).st_mode
            is_line = stat.S_ISSOCK(mode) or stat.S_ISFIFO(mode)
            if number > 2 and (is_line or (stat.S_ISREG(mode) and not entry.resolve().is_relative_to(scratch))):
                os.dup2(null, number)
