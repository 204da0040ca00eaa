"""The kernel holds native code to the same rules. It needs no privilege and no namespace.

On Linux a job binds itself, with plain system calls, since the worker runs where none of our dependencies are
installed. On macOS the supervisor starts it under `seatbelt`. Either counts as confinement only once the `canary` has
shown that it holds.
"""

import os
import re
import sys
from dataclasses import dataclass

from stacklint.job import PERMISSIONS
from stacklint.worker.guard import exemption
from stacklint.worker.guard.kernel import canary
from stacklint.worker.runtime.state import current

_DENIED = re.compile(
    r"permission denied|operation not permitted|os error 13?\b|readonly database|unable to open database", re.IGNORECASE
)


@dataclass
class Confinement:
    blocked: frozenset[str] = frozenset()
    """The permissions that native code lacks too."""
    is_proved: bool = False
    """Native code can neither change a file nor connect, and never could in this process."""
    has_free_threads: bool = False
    """Threads from before `withdraw` can still do what was allowed."""


confinement = Confinement()


def may_have_caused(message: str) -> bool:
    """The kernel's denial reaches us only as some library's text."""
    return "write" in confinement.blocked and _DENIED.search(message) is not None


def confine(scratch: str) -> list[str]:
    """Bind this thread and those that it starts, for good. Returns what the kernel could not be made to block."""
    wanted = _forbidden()
    if sys.platform == "darwin":
        confinement.blocked = frozenset(canary.denied(scratch))
    elif sys.platform == "linux" and wanted:
        _restrict(wanted, scratch, all_threads=False)
        if "network" in confinement.blocked and "write" in confinement.blocked:
            confinement.blocked -= {"network", "write"} - canary.denied(scratch)
    if "write" in confinement.blocked:
        os.putenv("TMPDIR", scratch)  # Only native code sees this.
    confinement.is_proved = len(wanted) == len(PERMISSIONS) and confinement.blocked >= {"network", "write"}
    return [permission for permission in wanted if permission not in confinement.blocked]


def withdraw(scratch: str) -> None:
    """Bind every thread to all that is forbidden now. Seatbelt cannot be narrowed."""
    if sys.platform == "linux":
        _restrict(_forbidden(), scratch, all_threads=True)


def _forbidden() -> list[str]:
    return [permission for permission in PERMISSIONS if current.forbids(permission)]


def _restrict(wanted: list[str], scratch: str, *, all_threads: bool) -> None:
    try:
        from stacklint.worker.guard.kernel import landlock, seccomp, syscalls

        syscalls.give_up_privileges()
    except (ImportError, OSError):  # A Python without ctypes, or a container that forbids even this.
        return
    exemption.keep_a_thread_free()
    # The filter comes first, since starting the denial reporter for it may need the free thread.
    is_filtered = seccomp.restrict(wanted, landlock_abi=landlock.version())
    abi = landlock.restrict(wanted, scratch, all_threads=all_threads)
    if all_threads:
        has_followed = not is_filtered or seccomp.extend_to_all_threads()
        could_write = "write" not in confinement.blocked
        confinement.has_free_threads = not has_followed or (could_write and 0 < abi < landlock.ALL_THREADS_ABI)
    held = {
        "write": abi >= (1 if is_filtered else landlock.TRUNCATE_ABI),
        "network": is_filtered,
        "subprocess": is_filtered,
    }
    confinement.blocked |= frozenset(filter(held.get, wanted))
