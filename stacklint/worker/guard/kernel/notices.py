"""A connection that the kernel denies is a refusal like any other, even if the target swallows the error."""

import _thread
import contextlib
import os
import socket
import struct
import sys
import threading
from pathlib import Path

from stacklint.snapshot import Place
from stacklint.worker.guard.exemption import unconfined
from stacklint.worker.guard.refusals import Refusal, refusals
from stacklint.worker.tracing import frames

_SENTRY = str(Path(__file__).with_name("sentry.py"))


def listen(listener: int) -> None:
    """Hand the filter's listener to the sentry. Should that die, the kernel denies each connection by itself."""
    ours, theirs = (end.detach() for end in socket.socketpair(type=socket.SOCK_SEQPACKET))
    streams = [
        (os.POSIX_SPAWN_DUP2, listener, 0),
        (os.POSIX_SPAWN_DUP2, theirs, 1),
        (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
    ]
    with contextlib.suppress(OSError):
        unconfined(os.posix_spawn, sys.executable, [sys.executable, "-ISB", _SENTRY], os.environb, file_actions=streams)
        _thread.start_new_thread(_record, (ours,))
    os.close(listener)
    os.close(theirs)


def _record(sentry: int) -> None:
    with contextlib.suppress(OSError):
        while notice := os.read(sentry, 4):
            (caller,) = struct.unpack("=I", notice)
            ident = next((thread.ident for thread in threading.enumerate() if thread.native_id == caller), None)
            frame = sys._current_frames().get(ident or 0)
            # The C library sorts local addresses by connecting to them, which sends nothing.
            if not (frame and frames.module_of(frame) == "socket"):
                place = (frame and frames.call_place(frames.stack(frame))) or frames.main_thread_place()
                refusals[Refusal("network", "a connection from native code", place or Place("call", ()))] += 1
            os.write(sentry, b".")
