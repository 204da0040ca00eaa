"""Refusing an action, and remembering that it was refused even if the target swallows the error."""

import errno
from collections import Counter
from dataclasses import dataclass
from typing import NoReturn

from stacklint.snapshot import Place, Problem
from stacklint.worker import spy
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.journal import Stop, journal

MAX_ATTEMPTS = 200
"""Past this many refusals of one call, the target is in a retry loop that will not end."""

_SELF_INSPECTION = ("platform", "ctypes.util", "uuid", "importlib._bootstrap", "_frozen_importlib")


@dataclass(frozen=True)
class Refusal:
    permission: str
    action: str
    place: Place

    @property
    def problem(self) -> Problem:
        advice = f"pass `--allow {self.permission}` to let it run"
        if journal.job and journal.job.start.is_without_permissions and self.permission in journal.job.allow:
            advice = "`--allow` is off while anything is made up: give real values with the `env` and `setup` settings"
        return Problem(
            f"blocked: {self.action}",
            f"{advice}, or replace it with a stand-in in the target's `before-import` setting",
            self.place,
            kind="blocked",
            subject=self.permission,
        )


class Refused(PermissionError):
    """An `OSError`, so that code with an offline fallback takes it."""

    def __init__(self, refusal: Refusal) -> None:
        super().__init__(errno.EACCES, f"stacklint blocked {refusal.action}; see `--allow {refusal.permission}`")
        self.refusal = refusal


class NoProgram(Refused, FileNotFoundError):
    """Code that runs an optional program, such as git, is ready for it to be missing."""


refusals: Counter[Refusal] = Counter()


def refuse(permission: str, action: str) -> NoReturn:
    refusal = Refusal(permission, action, frames.here())
    if not _is_library_housekeeping():
        refusals[refusal] += 1
        if refusals[refusal] == MAX_ATTEMPTS and journal.on_stop and not spy.probing.get():
            journal.on_stop(Stop("keeps retrying a blocked call", refusal.place))
    raise NoProgram(refusal) if permission == "subprocess" else Refused(refusal)


def _is_library_housekeeping() -> bool:
    """Libraries look at the machine while they are imported, and expect that this can fail."""
    for frame in frames.stack():
        if frames.is_user_frame(frame):
            break
        if frames.module_of(frame) in _SELF_INSPECTION:
            return True
    return False
