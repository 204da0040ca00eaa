"""Cutting what the target was allowed to open. A socket, a pipe or a file takes writes without any audit event."""

import contextlib
import gc
import os
import socket
import stat
import sys

from stacklint.worker.guard import overlay
from stacklint.worker.runtime.state import current

_MAX_WINDOWS_DESCRIPTORS = 8192


def cut_open_ones(scratch: str) -> None:
    null = os.open(os.devnull, os.O_RDWR)
    has_listing = os.path.isdir("/dev/fd")
    for number in list(map(int, os.listdir("/dev/fd"))) if has_listing else range(_MAX_WINDOWS_DESCRIPTORS):
        with contextlib.suppress(OSError):
            if number > 2 and number not in current.own_descriptors and _leads_outside(number, scratch):
                os.dup2(null, number)
    if sys.platform == "win32":
        close_sockets()


def close_sockets() -> None:
    """On Windows a socket is no file descriptor."""
    for each in gc.get_objects():
        if issubclass(type(each), socket.socket) and each.fileno() >= 0:
            socket.close(each.detach())


def _leads_outside(descriptor: int, scratch: str) -> bool:
    mode = os.fstat(descriptor).st_mode
    if not stat.S_ISREG(mode):
        return stat.S_ISSOCK(mode) or stat.S_ISFIFO(mode)
    try:
        return not overlay.path_of(descriptor).startswith(scratch + os.sep)
    except overlay.UnknownFolder:
        return True
