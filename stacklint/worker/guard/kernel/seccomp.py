"""A filter on system calls, for what Landlock lacks: UDP and Unix sockets, new programs, and more on older kernels."""

import contextlib
import ctypes
import errno
import os
import struct
from collections.abc import Sequence
from typing import NamedTuple

from stacklint.worker.guard.kernel import notices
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
_ALL_THREADS = 1 << 0
_NEW_LISTENER = 1 << 3
_KEEP_SPECULATION = 1 << 2
"""Without this flag, older kernels slow a filtered process down."""
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _NOTIFY, _FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000
_DENY = _FAIL | errno.EACCES
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16
"""Offsets in `struct seccomp_data`."""
_INTERNET_ADDRESS_BYTES = (16, 28, 128)
_NETLINK_ADDRESS_BYTES = 12
"""Such a message goes to the kernel, to ask for the network interfaces."""


def restrict(forbidden: Sequence[str], *, landlock_abi: int) -> bool:
    calls = _MACHINES.get(os.uname().machine)
    if calls is None or struct.calcsize("P") != 8:
        return False
    if "network" in forbidden:
        with contextlib.suppress(OSError):  # A process can have one listener only, and some containers have taken it.
            notices.listen(_install(calls, _program(calls, forbidden, landlock_abi, _NOTIFY), _NEW_LISTENER))
            return True
    with contextlib.suppress(OSError):
        _install(calls, _program(calls, forbidden, landlock_abi, _DENY), 0)
        return True
    return False


def extend_to_all_threads() -> bool:
    """A filter that is installed for all threads brings each the caller's earlier filters too."""
    with contextlib.suppress(OSError):  # Otherwise the answer is the thread that could not follow.
        return _install(_MACHINES[os.uname().machine], [_step(_RETURN, _ALLOW)], _ALL_THREADS) == 0
    return False


def _program(calls: _Numbers, forbidden: Sequence[str], landlock_abi: int, on_internet: int) -> list[bytes]:
    program = [_step(_LOAD, _ARCHITECTURE), _step(_JUMP_IF_EQUAL, calls.architecture, 1), _step(_RETURN, _ALLOW)]
    if "network" in forbidden:
        # A filter cannot read an address, but its size tells the kind. A plain `send` has none.
        internet = dict.fromkeys(_INTERNET_ADDRESS_BYTES, on_internet)
        program += _rule(calls.connect, _DENY, (2, internet))
        program += _rule(calls.sendto, _DENY, (5, {0: _ALLOW, _NETLINK_ADDRESS_BYTES: _ALLOW, **internet}))
        program += _rule(calls.sendmsg, _DENY) + _rule(calls.sendmmsg, _DENY)
        program += _rule(calls.io_uring_setup, _FAIL | errno.ENOSYS)  # Its operations would pass this filter unseen.
    if "subprocess" in forbidden:
        program += _rule(calls.execve, _DENY) + _rule(calls.execveat, _DENY)
    if "write" in forbidden and landlock_abi < TRUNCATE_ABI:
        program += _rule(calls.truncate, _DENY)
    return [*program, _step(_RETURN, _ALLOW)]


def _install(calls: _Numbers, program: list[bytes], flags: int) -> int:
    code = ctypes.create_string_buffer(b"".join(program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    return syscall(calls.seccomp, _SET_FILTER, flags | _KEEP_SPECULATION, header)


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
