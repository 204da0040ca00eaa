"""No new process, and no signal to another one."""

import os
from collections.abc import Callable
from typing import Any

from stacklint.worker.guard.exemption import real_files, state, unconfined
from stacklint.worker.guard.refusals import refuse
from stacklint.worker.runtime.patching import intercept_in
from stacklint.worker.runtime.state import current


def install() -> None:
    # multiprocessing starts its interpreters without an audit event.
    intercept_in("multiprocessing.util", "spawnv_passfds", _spawn_interpreter)
    intercept_in("subprocess", "Popen._execute_child", _start_unconfined)
    for name in ("system", "posix_spawn", "posix_spawnp"):
        intercept_in("os", name, _start_unconfined, optional=True)


def _start_unconfined(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """A program that is allowed must be able to work: `npx` and `uvx` fetch and cache the server that they start."""
    if current.has_job and not current.forbids("subprocess"):
        return unconfined(original, *args, **kwargs)
    return original(*args, **kwargs)


def own_fork() -> int:
    """A fork of ours, which stays under the guard. No other thread may start a process meanwhile."""
    with real_files():
        return os.fork()


def _start_unless_ours(program: Any = None, *_: Any) -> None:
    if not state.is_exempt:
        start(program)


def start(program: Any = None, *_: Any) -> None:
    if current.forbids("subprocess"):
        # Only the program is named: its arguments may hold a secret.
        words = os.fsdecode(program).split() if isinstance(program, str | bytes | os.PathLike) else []
        refuse("subprocess", f"starting `{words[0]}`" if words else "starting a process")


def _signal(pid: int, number: int) -> None:
    if current.forbids("subprocess") and number and pid != os.getpid():
        refuse("subprocess", "a signal to another process")


def _spawn_interpreter(original: Callable[..., int], /, path: Any, *args: Any) -> int:
    start(path)
    pid: int = _start_unconfined(original, path, *args)
    return pid


_STARTS = (
    "subprocess.Popen",
    "os.system",
    "os.exec",
    "os.spawn",
    "os.startfile",
    "os.forkpty",
)
EVENTS: dict[str, Callable[..., None]] = dict.fromkeys(_STARTS, start) | {
    "os.fork": _start_unless_ours,
    "os.posix_spawn": _start_unless_ours,  # The kernel guard may start its denial reporter.
    "os.kill": _signal,
    "os.killpg": _signal,
}
