"""A filter on system calls, for what Landlock lacks: UDP and Unix sockets, new programs, and more on older kernels."""

import ctypes
import errno
import os
import struct
from collections.abc import Sequence
from typing import NamedTuple

from stacklint.worker.guard.kernel.landlock import TRUNCATE_ABI
from stacklint.worker.guard.kernel.syscalls import syscall


class _Numbers(NamedTuple):
    architecture: int
    seccomp: int
    connect: int
    sendto: int
    sendmsg: int
    sendmmsg: int
    execve: int
    execveat: int
    truncate: int
    io_uring_setup: int = 425


_MACHINES = {
    "x86_64": _Numbers(0xC000003E, 317, 42, 44, 46, 307, 59, 322, 76),
    "aarch64": _Numbers(0xC00000B7, 277, 203, 206, 211, 269, 221, 281, 45),
}
_SET_FILTER = 1
_KEEP_SPECULATION = 1 << 2
"""Without this flag, older kernels slow a filtered process down."""
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16
"""Offsets in `struct seccomp_data`."""
_NETLINK_ADDRESS_BYTES = 12


def restrict(forbidden: Sequence[str], *, landlock_abi: int) -> bool:
    calls = _MACHINES.get(os.uname().machine)
    if calls is None or struct.calcsize("P") != 8:
        return False
    denied = _FAIL | errno.EACCES
    program = [_step(_LOAD, _ARCHITECTURE), _step(_JUMP_IF_EQUAL, calls.architecture, 1), _step(_RETURN, _ALLOW)]
    if "network" in forbidden:
        # The size of the address tells a datagram from a plain `send`, and from a question to the kernel.
        program += _rule(calls.sendto, denied, (5, {0: _ALLOW, _NETLINK_ADDRESS_BYTES: _ALLOW}))
        for call in (calls.connect, calls.sendmsg, calls.sendmmsg):
            program += _rule(call, denied)
        program += _rule(calls.io_uring_setup, _FAIL | errno.ENOSYS)  # Its operations would pass this filter unseen.
    if "subprocess" in forbidden:
        program += _rule(calls.execve, denied) + _rule(calls.execveat, denied)
    if "write" in forbidden and landlock_abi < TRUNCATE_ABI:
        program += _rule(calls.truncate, denied)
    program.append(_step(_RETURN, _ALLOW))
    code = ctypes.create_string_buffer(b"".join(program))
    try:
        syscall(calls.seccomp, _SET_FILTER, _KEEP_SPECULATION, struct.pack("HP", len(program), ctypes.addressof(code)))
    except OSError:
        return False
    return True


def _rule(call: int, verdict: int, exceptions: tuple[int, dict[int, int]] | None = None) -> list[bytes]:
    """`exceptions` is the position of an argument, and other verdicts for some of its values."""
    body = []
    if exceptions:
        position, verdicts = exceptions
        body.append(_step(_LOAD, _ARGUMENTS + 8 * position))
        for value, other in verdicts.items():
            body += [_step(_JUMP_IF_EQUAL, value, 0, 1), _step(_RETURN, other)]
    body.append(_step(_RETURN, verdict))
    return [_step(_LOAD, _NUMBER), _step(_JUMP_IF_EQUAL, call, 0, len(body)), *body]


def _step(operation: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("=HBBI", operation, skip_if_true, skip_if_false, value)
