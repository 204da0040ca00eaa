"""Landlock: files may change only in the scratch folder. Newer kernels add TCP ports and signals.

The numbers are those of `linux/landlock.h`, and the same on every processor.
"""

import contextlib
import os
import struct
from collections.abc import Sequence

from stacklint.worker.guard.kernel.syscalls import syscall

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = 1
_PATH_RULE, _PORT_RULE = 1, 2
_REFER_ABI, TRUNCATE_ABI, _TCP_ABI, _SIGNAL_ABI, ALL_THREADS_ABI = 2, 3, 4, 6, 8
_ALL_THREADS = 1 << 3

_WRITE_FILE, _REFER, _TRUNCATE = 1 << 1, 1 << 13, 1 << 14
_REMOVE_AND_MAKE = sum(1 << bit for bit in range(4, 13))
_BIND_TCP, _CONNECT_TCP = 1 << 0, 1 << 1
_SIGNAL = 1 << 1


def version() -> int:
    """0 if the kernel has no Landlock."""
    try:
        return syscall(_CREATE_RULESET, None, 0, _ASK_VERSION)
    except OSError:
        return 0


def restrict(forbidden: Sequence[str], scratch: str, *, all_threads: bool) -> int:
    """Returns the version of Landlock that is now in force, or 0."""
    abi = version()
    try:
        _restrict(abi, forbidden, scratch, _ALL_THREADS if all_threads and abi >= ALL_THREADS_ABI else 0)
    except OSError:
        return 0
    return abi


def _restrict(abi: int, forbidden: Sequence[str], scratch: str, flags: int) -> None:
    changes = _WRITE_FILE | _REMOVE_AND_MAKE
    changes |= (_REFER if abi >= _REFER_ABI else 0) | (_TRUNCATE if abi >= TRUNCATE_ABI else 0)
    files = changes if "write" in forbidden else 0
    ports = _BIND_TCP | _CONNECT_TCP if "network" in forbidden and abi >= _TCP_ABI else 0
    scope = _SIGNAL if "subprocess" in forbidden and abi >= _SIGNAL_ABI else 0
    if not (files or ports or scope):
        return
    attributes = struct.pack("=QQQ", files, ports, scope)
    ruleset = syscall(_CREATE_RULESET, attributes, len(attributes), 0)
    try:
        if files:
            _allow(ruleset, scratch, files)
            # Devices, thread names, and the shared memory behind locks.
            for folder, rights in (("/dev", _WRITE_FILE), ("/proc", _WRITE_FILE | _TRUNCATE), ("/dev/shm", files)):
                with contextlib.suppress(OSError):
                    _allow(ruleset, folder, rights & files)
        if ports:  # Libraries bind to any free port to learn whether there is IPv6.
            syscall(_ADD_RULE, ruleset, _PORT_RULE, struct.pack("=QQ", _BIND_TCP, 0), 0)
        syscall(_RESTRICT_SELF, ruleset, flags)
    finally:
        os.close(ruleset)


def _allow(ruleset: int, folder: str, rights: int) -> None:
    descriptor = os.open(folder, os.O_PATH)
    try:
        syscall(_ADD_RULE, ruleset, _PATH_RULE, struct.pack("=Qi", rights, descriptor), 0)
    finally:
        os.close(descriptor)
