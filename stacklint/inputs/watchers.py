"""Being told of the calls that raise no audit event."""

import datetime
import functools
import gc
import glob
import os
import random
import sys
import time
from collections.abc import Callable
from types import BuiltinFunctionType, ModuleType
from typing import Any

_CAPABILITIES = (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks, os.supports_effective_ids)
_CLOCKS = ("time", "clock_gettime")
_STOPWATCHES = ("monotonic", "perf_counter", "process_time")
_CALENDARS = {"localtime": 0, "gmtime": 0, "ctime": 0, "asctime": 0, "strftime": 1}
"""The functions that read the clock unless they are given a moment, each with that argument's position."""


class _Watched:
    """Like a built-in function, it does not become a method in a class, and is copied and pickled by its name."""

    def __init__(self, module: ModuleType, name: str, tell: Callable[..., None]) -> None:
        self._original, self._tell = getattr(module, name), tell
        functools.update_wrapper(self, self._original, updated=())
        self.__module__, self._name = module.__name__, name

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        self._tell(*args, **kwargs)
        return self._original(*args, **kwargs)

    def __reduce__(self) -> str:
        return self._name


def _watch(module: ModuleType, name: str, tell: Callable[..., None]) -> None:
    if before := getattr(module, name, None):
        setattr(module, name, after := _Watched(module, name, tell))
        for functions in _CAPABILITIES:
            if before in functions:
                functions.add(after)


def _telling(tell: Callable[..., None], original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def method(holder: Any, /, *args: Any, **kwargs: Any) -> Any:
        tell(*args, **kwargs)
        return original(holder, *args, **kwargs)

    return method


def watch_lookups(tell: Callable[..., None]) -> None:
    """`tell` gets the arguments of each call that asks after a path."""
    for name in ("stat", "lstat", "access", "readlink", "chdir"):
        _watch(os, name, tell)
    _watch(os, "open", lambda path, *_, dir_fd=None, **__: tell(path, dir_fd=dir_fd))
    for name in ("exists", "lexists", "isdir", "isfile", "islink"):
        if isinstance(getattr(os.path, name), BuiltinFunctionType):  # On Windows.
            _watch(os.path, name, tell)
    if hasattr(globber := getattr(glob, "_StringGlobber", None), "lstat"):
        setattr(globber, "lstat", os.lstat)  # noqa: B010


def watch_variables(tell: Callable[..., None]) -> None:
    """`tell` gets a variable's name, or nothing when all are gone through."""
    for name in ("__getitem__", "__iter__"):
        setattr(type(os.environ), name, _telling(tell, getattr(type(os.environ), name)))


def watch_chance(tell: Callable[..., None], tell_stopwatch: Callable[..., None]) -> None:
    """Each reading of a clock, and each random number."""
    for name in (*_CLOCKS, *_STOPWATCHES):
        for spelling in (name, f"{name}_ns"):
            _watch(time, spelling, tell if name in _CLOCKS else tell_stopwatch)
    for name, position in _CALENDARS.items():
        _watch(time, name, functools.partial(_unless_given, tell, position))
    for module, name in ((os, "urandom"), (os, "getrandom"), (random, "_urandom"), (random, "random")):
        _watch(module, name, tell)
    _watch(random, "getrandbits", tell)
    for name in ("random", "getrandbits"):
        setattr(random.Random, name, _telling(tell, getattr(random.Random, name)))
    # These classes refuse new attributes, and a subclass in their place would change what the target builds.
    for kind, name in ((datetime.datetime, "now"), (datetime.datetime, "utcnow"), (datetime.date, "today")):
        (members,) = gc.get_referents(vars(kind))
        members[name] = classmethod(_telling(tell, members[name]))
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()


def _unless_given(tell: Callable[..., None], position: int, *args: Any) -> None:
    if len(args) <= position or args[position] is None:
        tell()
