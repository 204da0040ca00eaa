"""System calls for which Python has no function."""

import ctypes
import os

_PR_SET_NO_NEW_PRIVS = 38
_libc = ctypes.CDLL(None, use_errno=True)
_syscall, _prctl = _libc.syscall, _libc.prctl
_syscall.restype = ctypes.c_long


def syscall(*arguments: int | bytes | None) -> int:
    return _checked(_syscall(*map(_widened, arguments)))


def give_up_privileges() -> None:
    """The kernel lets an ordinary user restrict a thread only once it can gain no privilege."""
    _checked(_prctl(*map(_widened, (_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))))


def _widened(argument: int | bytes | None) -> object:
    return ctypes.c_long(argument) if isinstance(argument, int) else argument


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
