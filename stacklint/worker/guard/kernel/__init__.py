"""On Linux the kernel holds native code to the same rules. It needs no privilege and no namespace.

The worker runs where none of our dependencies are installed, so these are plain system calls.
"""

import os
import re
import sys

from stacklint.job import PERMISSIONS
from stacklint.worker.guard import exemption
from stacklint.worker.tracing.journal import journal

_DENIED = re.compile(
    r"permission denied|operation not permitted|os error 13?\b|readonly database|unable to open database", re.IGNORECASE
)
_held: set[str] = set()


def may_have_caused(message: str) -> bool:
    """The kernel's denial reaches us only as some library's text."""
    return bool("write" in _held and _DENIED.search(message))


def confine(scratch: str) -> list[str]:
    """Bind this thread and those that it starts, for good. Returns what the kernel could not be made to block."""
    wanted = [permission for permission in PERMISSIONS if journal.forbids(permission)]
    if sys.platform != "linux" or not wanted:
        return wanted
    try:
        from stacklint.worker.guard.kernel import landlock, seccomp, syscalls

        syscalls.give_up_privileges()
    except (ImportError, OSError):  # A Python without ctypes, or a container that forbids even this.
        return wanted
    exemption.keep_a_thread_free()
    abi = landlock.restrict(wanted, scratch)
    is_filtered = seccomp.restrict(wanted, landlock_abi=abi)
    if abi and "write" in wanted:
        os.putenv("TMPDIR", scratch)  # Only native code sees this.
    held = {
        "write": abi >= (1 if is_filtered else landlock.TRUNCATE_ABI),
        "network": is_filtered,
        "subprocess": is_filtered,
    }
    _held.update(filter(held.get, wanted))
    return [permission for permission in wanted if permission not in _held]
