"""Cutting a fork loose from all that it shares with the user's process. Linux only."""

import contextlib
import ctypes
import fcntl
import mmap
import os
import signal
import stat
import sys
from pathlib import Path

MAX_COPIED_BYTES = 64 * 2**20
"""Shared memory beyond this size is replaced by zeros."""
_MAP_FIXED = 0x10
_held: list[object] = []


def detach(*, except_for: int) -> None:
    os.setsid()  # Ctrl-C is for the command.
    signal.set_wakeup_fd(-1)
    for number in signal.valid_signals():
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    sys.settrace(None)  # A debugger, or coverage.
    sys.setprofile(None)
    _unshare_memory()
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in map(int, os.listdir("/proc/self/fd")):  # noqa: PTH208
        if descriptor not in (null, except_for):
            _replace(descriptor, null)
    _held.extend((sys.stdin, sys.stdout, sys.stderr))  # Dropping one would flush it.
    sys.stdin = sys.stdout = sys.stderr = open(null, "r+", errors="replace", closefd=False)  # noqa: SIM115


def _replace(descriptor: int, null: int) -> None:
    """The number stays taken, or its owner would write to whatever we open next.

    A file that can be read stays readable, through a private, read-only description. An SQLite database that
    suddenly looked empty would have its journal deleted.
    """
    try:
        status, flags = os.fstat(descriptor), fcntl.fcntl(descriptor, fcntl.F_GETFL)
    except OSError:
        return  # The listing's own.
    is_file = stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)
    substitute = null
    if descriptor > 2 and is_file and status.st_nlink and flags & os.O_ACCMODE != os.O_WRONLY:
        with contextlib.suppress(OSError):
            substitute = os.open(f"/proc/self/fd/{descriptor}", os.O_RDONLY)
            os.lseek(substitute, os.lseek(descriptor, 0, os.SEEK_CUR), os.SEEK_SET)
    os.dup2(substitute, descriptor)
    if substitute != null:
        os.close(substitute)


def _unshare_memory() -> None:
    """SQLite's write-ahead index, LMDB and multiprocessing all write through shared mappings."""
    mappings = [line.split()[:2] for line in Path("/proc/self/maps").read_bytes().splitlines()]
    remap = ctypes.CDLL(None, use_errno=True).mmap
    remap.restype = ctypes.c_void_p
    remap.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long)
    for addresses in (addresses for addresses, mode in mappings if b"w" in mode and mode.endswith(b"s")):
        start, end = (int(address, 16) for address in addresses.split(b"-"))
        content = b""
        # Reading the memory itself would crash where the mapping is longer than its file.
        with contextlib.suppress(OSError), Path("/proc/self/mem").open("rb", buffering=0) as memory:
            content = os.pread(memory.fileno(), min(end - start, MAX_COPIED_BYTES), start)
        flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_FIXED
        if remap(start, end - start, mmap.PROT_READ | mmap.PROT_WRITE, flags, -1, 0) != start:
            raise OSError(ctypes.get_errno(), "shared memory could not be detached")
        ctypes.memmove(start, content, len(content))
