"""Refusing an action, and remembering that it was refused even if the target swallows the error."""

import errno
from typing import NoReturn

from stacklint.worker import spy
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.state import BlockedAction, Stop, current, observed

MAX_ATTEMPTS = 200
"""Past this many refusals of one call, the target is in a retry loop that will not end."""

_SELF_INSPECTION = ("platform", "ctypes.util", "uuid", "importlib._bootstrap", "_frozen_importlib")


class Blocked(PermissionError):
    """An `OSError`, so that code with an offline fallback takes it."""

    def __init__(self, refusal: BlockedAction) -> None:
        super().__init__(errno.EACCES, f"stacklint blocked {refusal.action}; see `--allow {refusal.permission}`")
        self.refusal = refusal


class NoProgram(Blocked, FileNotFoundError):
    """Code that runs an optional program, such as git, is ready for it to be missing."""


def refuse(permission: str, action: str) -> NoReturn:
    refusal = BlockedAction(permission, action, frames.here())
    times = 0 if _is_library_housekeeping() else observed.block(refusal)
    if times == MAX_ATTEMPTS and current.control and not spy.probing.get():
        current.control.stop(Stop("keeps retrying a blocked call", refusal.place))
    raise NoProgram(refusal) if permission == "subprocess" else Blocked(refusal)


def _is_library_housekeeping() -> bool:
    """Libraries look at the machine while they are imported, and expect that this can fail."""
    for frame in frames.stack():
        if frames.is_user_frame(frame):
            break
        if frames.module_of(frame) in _SELF_INSPECTION:
            return True
    return False
