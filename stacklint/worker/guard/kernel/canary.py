"""Tries a write and a connection of our own, to learn what the kernel really denies.

This runs before the Python guard is armed, so these calls go straight to the system, as those of native code do.
"""

import errno
import os
import socket
import threading
from collections.abc import Callable

CONNECT_SECONDS = 2

own_threads: set[int] = set()
"""By native id. Their denied connection is not the target's."""


def denied(scratch: str) -> set[str]:
    """Of `write` and `network`."""
    found: set[str] = set()

    def try_both() -> None:
        own_threads.add(threading.get_native_id())
        found.update(["write"] if _is_denied(lambda: _write_beside(scratch)) else [])
        found.update(["network"] if _connection_is_denied() else [])

    thread = threading.Thread(target=try_both)
    thread.start()
    thread.join()
    return found


def _write_beside(scratch: str) -> None:
    """The folder that holds the scratch folder is ours too, and a job may not change it."""
    os.close(os.open(f"{scratch}.canary", os.O_WRONLY | os.O_CREAT))
    os.unlink(f"{scratch}.canary")


def _connection_is_denied() -> bool:
    try:
        with socket.socket() as server, socket.socket() as client:
            server.bind(("127.0.0.1", 0))
            client.settimeout(CONNECT_SECONDS)
            return _is_denied(lambda: client.connect(server.getsockname()))
    except OSError:
        return False


def _is_denied(action: Callable[[], None]) -> bool:
    """Any other failure, such as that of a port on which nothing listens, proves nothing."""
    try:
        action()
    except OSError as error:
        return (
            isinstance(error, PermissionError) or error.errno == errno.ENOSYS
        )  # The filter's, without the denial reporter.
    return False
