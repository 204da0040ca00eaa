"""Keeps the target from the network, from new processes and from changing the disk.

Python's calls are redirected, or refused with a message. On Linux and macOS the kernel stops native code as well.
This guards against accidents and is no sandbox.
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from stacklint.worker.guard import (
    clients,
    databases,
    deletions,
    descriptors,
    files,
    kernel,
    network,
    overlay,
    processes,
    reading,
    redirection,
    windows,
)
from stacklint.worker.runtime import inputs
from stacklint.worker.runtime.state import current

_HANDLERS: dict[str, Callable[..., None]] = {
    event: handler
    for part in (network, processes, files, deletions, databases, windows)
    for event, handler in part.EVENTS.items()
}
_ABILITIES = {"network": "connect", "subprocess": "start programs", "write": "change files"}


def install() -> None:
    """Put the patches in place. They do nothing until the guard is armed."""
    for part in (network, clients, processes, files, reading, deletions, databases, windows):
        part.install()
    redirection.rebind_early_users()


def arm(scratch: str) -> None:
    """Start guarding `current.job`. This cannot be undone, so only a job's own process does it.

    The kernel binds only this thread and later ones, so start no thread before that may run the target's code.
    """
    unbacked = kernel.confine(scratch)
    if unbacked and current.job.verbose:
        abilities = " and ".join(_ABILITIES[permission] for permission in unbacked)
        print(f"stacklint: only the Python guard is on here, so native code can {abilities}", file=sys.stderr)
    if current.forbids("write"):
        overlay.start(scratch)
    sys.addaudithook(_audit)
    inputs.start(current.job)


def withdraw_permissions() -> None:
    """Forbid from now on what `--allow` has allowed, and cut what it has let the target open."""
    job = current.job
    current.job = replace(job, allow=[])
    if job.permissions:
        descriptors.cut_open_ones(job.scratch)
        kernel.withdraw(job.scratch)
    if "write" in job.permissions:
        overlay.start(job.scratch)
    overlay.expect_forks()


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if handler := _HANDLERS.get(event):
        handler(*arguments)
