"""Recording all that this process depends on, from now to its end."""

import contextlib
import importlib.util
import json
import os
import site
import sys
import threading
import time
from collections.abc import Callable, Iterator
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from types import FrameType
from typing import Any

from stacklint import bytecode
from stacklint.inputs import watchers
from stacklint.inputs.log import Event, Reads
from stacklint.inputs.stamps import listing_of, stamp
from stacklint.inputs.unwatched import may_open_files
from stacklint.inputs.variables import PASSING

_now = time.time_ns
_OWN_MODULES = "stacklint.inputs."
_LIVE_FOLDERS = ("/dev/", "/proc/", "/sys/")
_REACHING_OUT = frozenset({
    "subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "os.fork", "socket.connect",
    "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname",
})  # fmt: skip
_CHANGING = {"os.mkdir": 1, "os.remove": 1, "os.rmdir": 1, "os.rename": 2}
"""The audit events that change files, each with the number of paths that its arguments begin with."""
_WATCHED = _REACHING_OUT | {
    *_CHANGING, "open", "sqlite3.connect", "ctypes.dlopen", "ctypes.dlsym", "import", "os.listdir", "os.scandir",
}  # fmt: skip
_INDIFFERENT = (
    "stacklint", "importlib", "_frozen_importlib", "asyncio", "concurrent", "threading", "queue", "logging", "tempfile",
    "shutil", "deepagents", "langchain", "langgraph", "langsmith", "anthropic", "openai", "httpx", "urllib3",
    "http.cookiejar", "sqlalchemy.pool", "loguru", "structlog",
)  # fmt: skip
"""The starts of the names of modules that use clocks and chance for their own ends, such as ids and deadlines."""


class _Thread(threading.local):
    is_busy = False


class Recorder:
    def __init__(
        self,
        is_own: Callable[[FrameType], bool],
        is_users: Callable[[str], bool] = lambda _: False,
        log: int | None = None,
        *,
        is_for_cache: bool = True,
    ) -> None:
        """`is_own` knows the user's code, and `is_users` their files. Each event also goes to the descriptor `log`.

        Only the cache needs the libraries' files, the clock and chance. What is patched stays so, so make one recorder
        in a process at most.
        """
        self.reads = Reads()
        self._is_own, self._is_users, self._log, self._is_for_cache = is_own, is_users, log, is_for_cache
        self._ignored = tuple(listing_of(str(folder)) for folder in [bytecode.folder()] if folder)
        self._thread = _Thread()
        watchers.watch_lookups(self.look_up)
        if is_for_cache:
            watchers.watch_chance(self._take_chance, self._read_stopwatch)
        sys.addaudithook(self._audit)

    def ignore(self, folder: str | Path) -> None:
        self._ignored += (listing_of(str(folder)),)

    def look_for_native_code(self) -> None:
        """Goes through the modules that were loaded before the recording began."""
        modules = map(_members, list(sys.modules.values()))
        native = (each for each in modules if str(each.get("__file__")).endswith(tuple(EXTENSION_SUFFIXES)))
        if any(may_open_files(getattr(each.get("__spec__"), "name", "")) for each in native):
            self._add("unwatched")

    def finish(self) -> Reads:
        with self.unrecorded():
            if self._is_for_cache:
                self._add("loaded", *(key for key in (*_installation(), *_modules()) if key not in self.reads.seen))
            self._add("finished")
        return self.reads

    def _add(self, event: Event, *details: str) -> None:
        self.reads.add(event, *details)
        if self._log is not None:
            with contextlib.suppress(OSError):  # The target has closed it. The record then lacks its end.
                os.write(self._log, f"{json.dumps([event, *details])}\n".encode())

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _WATCHED:  # Python raises a great many others.
            return
        if event == "open":
            self._open(arguments[0], arguments[2])
        elif event in ("sqlite3.connect", "ctypes.dlopen"):
            self.look_up(arguments[0])
        elif event in ("os.listdir", "os.scandir"):
            self._list(arguments[0] or ".", with_details=event == "os.scandir")
        elif event in _CHANGING:
            self._keep("written", *arguments[: _CHANGING[event]])
        elif event in _REACHING_OUT:
            self._blame(next(filter(self._is_own, _callers()), None))
        elif (
            _loads_native_code(event, arguments) and not self.reads.is_unwatched and any(map(self._is_own, _callers()))
        ):
            self._add("unwatched")

    def _open(self, path: Any, flags: int) -> None:
        self.look_up(path)
        self._keep("written" if flags & (os.O_WRONLY | os.O_RDWR) else "opened", path)

    def _keep(self, event: Event, *paths: Any) -> None:
        for name in () if self._thread.is_busy else map(_source_of, filter(None, map(_absolute, paths))):
            if name not in getattr(self.reads, event) and self._is_users(name) and not name.startswith(self._ignored):
                self._add(event, name)

    def look_up(self, path: Any = None, *_: Any, dir_fd: int | None = None, **__: Any) -> None:
        if dir_fd is not None:
            self._take_chance()
        elif name := _absolute(path):
            self._note(_source_of(name))

    def _list(self, path: Any, *, with_details: bool) -> None:
        if not (name := _absolute(path)):
            return self._take_chance()
        self._note(listing_of(name))
        if with_details and not self._thread.is_busy and self._is_own(next(_callers(skipping="stacklint."))):
            # Its entries tell their sizes and times without a call that could be watched.
            with contextlib.suppress(OSError):
                with self.unrecorded():  # The guard answers this with a listing of its own.
                    children = os.listdir(name)  # noqa: PTH208
                for child in children:
                    self._note(os.path.join(name, child))  # noqa: PTH118
        return None

    def _note(self, key: str) -> None:
        if key in self.reads.seen or self._thread.is_busy or key == os.devnull or key.endswith("__pycache__"):
            return
        if key.startswith(_LIVE_FOLDERS) and not key.startswith("/dev/shm/"):
            self._take_chance()
        elif (self._is_for_cache or self._is_users(key)) and not listing_of(key).startswith(self._ignored):
            with self.unrecorded():
                self._add("seen", key, stamp(key, _now() if self._is_for_cache else None))

    def read_variable(self, name: object = None) -> None:
        """Without a name, all are gone through."""
        if self._is_for_cache and (name is None or name in PASSING) and self._user_behind(skipping="stacklint."):
            self._add("loaded", *(f"${each}" for each in PASSING if name in (None, each)))

    def _take_chance(self, *_: Any, **__: Any) -> None:
        if self._is_for_cache and not self.reads.chance:
            self._blame(self._user_behind())

    def _read_stopwatch(self, *_: Any) -> None:
        """A library times its own work with it, and tells the user's code no date."""
        if not self.reads.chance and self._is_own(caller := next(_callers())):
            self._blame(caller)

    def _blame(self, frame: FrameType | None) -> None:
        if frame and not self.reads.chance:
            self._add("chance", f"{frame.f_code.co_filename}:{frame.f_lineno}")

    def _user_behind(self, skipping: str = _OWN_MODULES) -> FrameType | None:
        """The user's code that made this call, itself or through a library such as `uuid` or `pendulum`."""
        for frame in () if self._thread.is_busy else _callers(skipping):
            if self._is_own(frame):
                return frame
            if _module_of(frame).startswith(_INDIFFERENT):
                break
        return None

    @contextlib.contextmanager
    def unrecorded(self) -> Iterator[None]:
        was_busy, self._thread.is_busy = self._thread.is_busy, True
        try:
            yield
        finally:
            self._thread.is_busy = was_busy


def _module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _callers(skipping: str = _OWN_MODULES) -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame:
        if not _module_of(frame).startswith(skipping) or not frame.f_back:
            yield frame
        frame = frame.f_back


def _absolute(path: Any) -> str:
    """The path is not normalised, since `link/..` is not the folder that holds the link."""
    if not isinstance(path, str | bytes | os.PathLike):
        return ""
    name = os.fsdecode(path)
    return name if os.path.isabs(name) else os.path.join(os.getcwd(), name)  # noqa: PTH109, PTH117, PTH118


def _source_of(path: str) -> str:
    """Bytecode stands for its source, and is written by the run itself."""
    if ".pyc" in path[-24:]:
        with contextlib.suppress(ValueError, NotImplementedError):
            return importlib.util.source_from_cache(path.rpartition(".pyc")[0] + ".pyc")
    return path


def _loads_native_code(event: str, arguments: tuple[Any, ...]) -> bool:
    if event == "ctypes.dlsym":
        return not str(arguments[1]).startswith(("Py", "_Py"))  # Those belong to the interpreter.
    return event == "import" and bool(arguments[1]) and may_open_files(arguments[0])


def _members(module: object) -> dict[str, Any]:
    """A module's `__dict__`, read without `vars`, which would make a lazy module load."""
    with contextlib.suppress(AttributeError):
        members: dict[str, Any] = object.__getattribute__(module, "__dict__")
        return members
    return {}


def _modules() -> Iterator[str]:
    """The import system's look-ups cannot be watched, and most modules were loaded before the recording began."""
    for module in list(sys.modules.values()):
        members = _members(module)
        if isinstance(file := members.get("__file__"), str):
            yield _absolute(file)
        with contextlib.suppress(Exception):
            yield from (listing_of(_absolute(folder)) for folder in members.get("__path__") or ())


def _installation() -> Iterator[str]:
    """The interpreter, and each place where a module could appear and hide another."""
    yield from (sys.executable, str(Path(sys.prefix, "pyvenv.cfg")), "/etc/localtime")
    installed = [*site.getsitepackages(), site.getusersitepackages()]
    for folder in installed:
        yield listing_of(folder)
        yield from map(str, Path(folder).glob("*.pth"))
    for entry in filter(None, map(_absolute, sys.path)):
        yield from (entry, listing_of(entry))
        if entry not in installed and not entry.startswith(os.path.dirname(os.__file__)):  # noqa: PTH120
            with contextlib.suppress(OSError):
                yield from (str(child / "__init__.py") for child in Path(entry).iterdir() if child.is_dir())
