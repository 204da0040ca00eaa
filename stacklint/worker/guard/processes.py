"""No new process, and no signal to another one."""

import os
from collections.abc import Callable
from typing import Any

from stacklint.worker.guard.refusals import refuse
from stacklint.worker.tracing.journal import journal
from stacklint.worker.tracing.patching import intercept_in


def install() -> None:
    # multiprocessing starts its interpreters without an audit event.
    intercept_in("multiprocessing.util", "spawnv_passfds", _spawn_interpreter)


def _start(program: Any = None, *_: Any) -> None:
    if journal.forbids("subprocess"):
        # Only the program is named: its arguments may hold a secret.
        words = os.fsdecode(program).split() if isinstance(program, str | bytes | os.PathLike) else []
        refuse("subprocess", f"starting `{words[0]}`" if words else "starting a process")


def _signal(pid: int, number: int) -> None:
    if journal.forbids("subprocess") and number and pid != os.getpid():
        refuse("subprocess", "a signal to another process")


def _spawn_interpreter(original: Callable[..., int], /, path: Any, *args: Any) -> int:
    _start(path)
    return original(path, *args)


_STARTS = (
    "subprocess.Popen",
    "os.system",
    "os.exec",
    "os.posix_spawn",
    "os.spawn",
    "os.startfile",
    "os.fork",
    "os.forkpty",
)
EVENTS: dict[str, Callable[..., None]] = dict.fromkeys(_STARTS, _start) | {"os.kill": _signal, "os.killpg": _signal}
