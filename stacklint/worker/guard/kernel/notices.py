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
from stacklint.worker.guard.kernel import canary
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.state import BlockedAction, observed

_REPORTER = str(Path(__file__).with_name("denial_reporter.py"))
_socket: socket.socket | None = None
"""Where the reporter takes listeners. It leaves once no process holds this open."""


def start_reporter() -> None:
    """A supervisor does this once for all its forks."""
    global _socket
    with contextlib.suppress(OSError):
        _socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
        streams = [(os.POSIX_SPAWN_DUP2, theirs.fileno(), 0), *quiet]
        with theirs:
            os.posix_spawn(sys.executable, [sys.executable, "-ISB", _REPORTER], os.environb, file_actions=streams)


def listen(listener: int) -> None:
    """Hand the filter's listener to the reporter. Should that die, the kernel denies each connection by itself."""
    ours, theirs = (end.detach() for end in socket.socketpair(type=socket.SOCK_SEQPACKET))
    with contextlib.suppress(OSError):
        unconfined(_hand_over, listener, theirs)
        _thread.start_new_thread(_record, (ours,))
    os.close(listener)
    os.close(theirs)


def _hand_over(*descriptors: int) -> None:
    if _socket is None:
        start_reporter()
    if _socket:
        _socket.sendmsg([b"."], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("2i", *descriptors))])


def _record(reporter: int) -> None:
    with contextlib.suppress(OSError):
        while notice := os.read(reporter, 4):
            (caller,) = struct.unpack("=I", notice)
            ident = next((thread.ident for thread in threading.enumerate() if thread.native_id == caller), None)
            stack = frames.thread_stack(ident)
            # The C library sorts local addresses by connecting to them, which sends nothing.
            if caller not in canary.own_threads and not (stack and frames.module_of(stack[0]) == "socket"):
                place = frames.call_place(stack) or frames.main_thread_place()
                observed.block(BlockedAction("network", "a connection from native code", place or Place("call", ())))
            os.write(reporter, b".")
