"""Telling the user's code from a library's, and turning frames and definitions into places."""

import asyncio
import functools
import gc
import inspect
import itertools
import os
import site
import sys
import sysconfig
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType, FrameType, TracebackType
from typing import Any

from stacklint.snapshot import Place, Site

_AGENT_LIBRARIES = ("deepagents", "langchain", "langchain_core", "langchain_anthropic", "langchain_openai")
_LIBRARY_FOLDERS = tuple(
    f"{folder}{os.sep}"
    for folder in (*map(sysconfig.get_path, ("stdlib", "scripts")), *site.getsitepackages(), Path(__file__).parents[2])
)
_MARK = "stacklint.preloaded"
_claimed: list[str] = []


def claim(path: str) -> None:
    """Count a file or folder as the user's although it is installed like a library."""
    _claimed.append(path)
    is_user_file.cache_clear()


@functools.cache
def is_user_file(path: str) -> bool:
    if any(path == claimed or path.startswith(claimed + os.sep) for claimed in _claimed):
        return True
    if not path or path.startswith(("<", *_LIBRARY_FOLDERS)) or "site-packages" in path or "dist-packages" in path:
        return False
    # The agent libraries may be editable installs.
    files = (getattr(sys.modules.get(name), "__file__", None) or "" for name in _AGENT_LIBRARIES)
    return not any(file.endswith("__init__.py") and path.startswith(file.removesuffix("__init__.py")) for file in files)


def is_user_frame(frame: FrameType) -> bool:
    return is_user_file(frame.f_code.co_filename)


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def stack() -> Iterator[FrameType]:
    """This thread's frames from the innermost outwards, without our own."""
    return (each for each in _outwards(sys._getframe(1)) if not module_of(each).startswith("stacklint."))


def thread_stack(ident: int | None) -> list[FrameType]:
    """The frames of any thread, from the innermost outwards, with our own.

    Python 3.11 may collect garbage while it makes the object for a frame. If that lets the frame's thread run on, the
    object is tied to memory that is reused, and the process can crash. So no other code reads another thread's frames.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        return list(_outwards(sys._current_frames().get(ident or 0)))
    finally:
        if was_enabled:
            gc.enable()


def _outwards(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def here(parameters: Iterable[str] = ()) -> Place:
    """The user's call that led to this point. A library's own thread is put down to the main thread's line."""
    own = itertools.takewhile(lambda frame: module_of(frame) != "asyncio.events", stack())
    place = call_place(own, parameters) or _awaiting_place() or call_place(stack(), parameters)
    return place or main_thread_place() or Place("call", ())


def _awaiting_place() -> Place | None:
    """A library's own task has none of the user's frames, but some other task is waiting for it."""
    for task in asyncio.all_tasks() if asyncio._get_running_loop() else ():
        waiting: list[FrameType] = []
        step: Any = task.get_coro()
        while frame := getattr(step, "cr_frame", None):
            waiting.insert(0, frame)
            step = step.cr_await
        if place := call_place(waiting):
            return place
    return None


def main_thread_place() -> Place | None:
    return call_place(thread_stack(threading.main_thread().ident))


def call_place(frames: Iterable[FrameType], parameters: Iterable[str] = ()) -> Place | None:
    sites = []
    for frame in filter(is_user_frame, frames):
        sites.append(site_at(frame.f_code, frame.f_lasti))
        if frame.f_code.co_name == "<module>":  # Who imported this module does not matter.
            break
    return Place("call", tuple(sites), parameters=tuple(parameters)) if sites else None


def site_at(code: CodeType, instruction: int) -> Site:
    line, end_line, column, end_column = _positions(code, code.co_filename)[max(instruction, 0) // 2]
    return Site(code.co_filename, line or code.co_firstlineno, end_line, column, end_column)


@functools.lru_cache(maxsize=64)
def _positions(code: CodeType, _filename: str) -> list[Any]:
    return list(code.co_positions())


def definition_of(thing: Any) -> Place | None:
    """Where the user defined a class or function. None for a library's."""
    if isinstance(thing, type):
        path, line = getattr(sys.modules.get(thing.__module__), "__file__", None), getattr(thing, "__firstlineno__", 0)
    elif code := getattr(thing, "__code__", None):
        path, line = code.co_filename, code.co_firstlineno
    else:
        return None
    return Place("definition", (Site(path, line),), thing.__qualname__) if path and is_user_file(path) else None


def positional_names(function: Any) -> tuple[str, ...]:
    code = getattr(inspect.unwrap(function), "__code__", None)
    names = code.co_varnames[: code.co_argcount] if code else ()
    return tuple(itertools.dropwhile(lambda name: name in ("self", "cls"), names))


def mark_preloaded() -> None:
    """Whatever comes behind the mark in `sys.modules` is new."""
    sys.modules[_MARK] = sys.modules[__name__]


def new_modules() -> list[str]:
    # Going through all the names would make a fork copy the memory that they lie in.
    return list(itertools.takewhile(_MARK.__ne__, reversed(sys.modules)))[::-1]


def entries(error: BaseException) -> Iterator[TracebackType]:
    entry = error.__traceback__
    while entry:
        yield entry
        entry = entry.tb_next


def user_sites(error: BaseException) -> list[Site]:
    """The user's lines in its traceback, innermost first."""
    own = (entry for entry in entries(error) if is_user_frame(entry.tb_frame))
    return [site_at(entry.tb_frame.f_code, entry.tb_lasti) for entry in own][::-1]
