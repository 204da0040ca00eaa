"""The time of day in the priced conversation, which would otherwise be over before a clock in the prompt has ticked."""

import contextlib
import ctypes
import datetime
import gc
import time
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

SECONDS_PER_REQUEST = 10
_MINUTE = 60


@contextlib.contextmanager
def paced(replies: Callable[[], int]) -> Iterator[None]:
    """Starts at a full minute, and moves on with each reply. So each run sees the same ticks of second and minute."""
    real, local, formatted = time.time, time.localtime, time.strftime
    start, offsets = (real() // _MINUTE + 1) * _MINUTE, dict[int, float]()

    def now() -> float:
        # Time still passes between two replies, since a hook may wait for it.
        moment, count = real(), replies()
        return moment + offsets.setdefault(count, start + SECONDS_PER_REQUEST * count - moment)

    def at_now(function: Callable[[float], Any]) -> Callable[..., Any]:
        return lambda seconds=None: function(now() if seconds is None else seconds)

    functions: dict[str, Any] = {name: at_now(getattr(time, name)) for name in ("localtime", "gmtime", "ctime")}
    methods = {
        "now": classmethod(lambda kind, tz=None: kind.fromtimestamp(now(), tz)),
        "utcnow": classmethod(lambda kind: kind.fromtimestamp(now(), datetime.UTC).replace(tzinfo=None)),
    }
    functions |= {"time": now, "strftime": lambda form, when=None: formatted(form, when or local(now()))}
    with mock.patch.multiple(time, **functions), _with_members(datetime.datetime, methods):
        yield


@contextlib.contextmanager
def _with_members(kind: type, members: dict[str, Any]) -> Iterator[None]:
    """For a class written in C, which takes no `setattr`. A subclass would miss each module that has imported it."""
    (namespace,) = gc.get_referents(vars(kind))

    def update(values: dict[str, Any]) -> None:
        namespace.update(values)
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))

    originals = {name: namespace[name] for name in members}
    update(members)
    try:
        yield
    finally:
        update(originals)
