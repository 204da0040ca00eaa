"""Keeps the target from the network, from new processes and from the files that existed before it.

This guards against accidents and is no sandbox: native code can go around Python's audit events.
"""

import sys
from collections.abc import Callable
from typing import Any

from stacklint.worker.guard import clients, databases, deletions, files, network, overlay, processes
from stacklint.worker.tracing import inputs

_PARTS = (network, processes, files, deletions, databases)
_HANDLERS: dict[str, Callable[..., None]] = {
    event: handler for part in _PARTS for event, handler in part.EVENTS.items()
}


def install() -> None:
    """Put the patches in place. They do nothing until there is a job."""
    for part in (*_PARTS, clients):
        part.install()


def arm(scratch: str) -> None:
    """Start auditing. This cannot be undone, so only a job's own process does it."""
    overlay.claim(overlay.resolved(scratch))
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if handler := _HANDLERS.get(event):
        handler(*arguments)
    if recorder := inputs.EVENTS.get(event):
        recorder(*arguments)
