"""The few things that the guard itself must do to the real system."""

import _thread
import contextlib
import os
import queue
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

T = TypeVar("T")


class _State(threading.local):
    is_exempt = False


state = _State()
_errands: "dict[int, queue.SimpleQueue[Callable[[], None]]]" = {}
"""By process, since a fork has no thread to run them."""


@contextlib.contextmanager
def real_files() -> Iterator[None]:
    """Lift the Python guard on files, for this thread."""
    before, state.is_exempt = state.is_exempt, True
    try:
        yield
    finally:
        state.is_exempt = before


def keep_a_thread_free() -> None:
    """The kernel binds a thread and those that it starts later, so one that is started first stays free."""
    errands = _errands[os.getpid()] = queue.SimpleQueue()

    def serve() -> None:
        while True:
            errands.get()()

    _thread.start_new_thread(serve, ())  # Unknown to `threading`, so the target does not take it for one of its own.


def unconfined(function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
    """Call a function outside both guards. It must import nothing, since the caller may hold an import lock."""
    if state.is_exempt or not (errands := _errands.get(os.getpid())):
        with real_files():
            return function(*args, **kwargs)
    answers: queue.SimpleQueue[tuple[Any, BaseException | None]] = queue.SimpleQueue()

    def errand() -> None:
        try:
            with real_files():
                answers.put((function(*args, **kwargs), None))
        except BaseException as error:
            answers.put((None, error))

    errands.put(errand)
    result: T
    result, error = answers.get()
    if error:
        raise error
    return result
