"""Recording all that this process depends on, from now to its end."""

import contextlib
import importlib.util
import os
import site
import sys
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType
from typing import Any

from stacklint.reads import watchers
from stacklint.reads.stamps import listing_of, stamp
from stacklint.reads.variables import PASSING

_now = time.time_ns
_LIVE_FOLDERS = ("/dev/", "/proc/", "/sys/")
_REACHING_OUT = frozenset({
    "subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "os.fork", "socket.connect",
    "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname",
})  # fmt: skip
_INDIFFERENT = (
    "stacklint", "importlib", "_frozen_importlib", "asyncio", "concurrent", "threading", "queue", "logging", "tempfile",
    "shutil", "deepagents", "langchain", "langgraph", "langsmith", "anthropic", "openai", "httpx", "urllib3",
    "http.cookiejar", "sqlalchemy.pool", "loguru", "structlog",
)  # fmt: skip
"""The starts of the names of modules that use clocks and chance for their own ends, such as ids and deadlines."""


@dataclass
class Reads:
    seen: dict[str, str] = field(default_factory=dict)
    """By key, its stamp when it was first read."""
    loaded: list[str] = field(default_factory=list)
    """Keys that are yet to be stamped. They were read at some time since the run began."""
    chance: str = ""
    """The first line of the user's that drew on something which no stamp can tell of."""


class _Thread(threading.local):
    is_busy = False


class Recorder:
    def __init__(self, is_own: Callable[[FrameType], bool]) -> None:
        """`is_own` knows the user's code. What is patched stays so, so make one in a process at most."""
        self._is_own = is_own
        self._seen: dict[str, str] = {}
        self._variables: set[str] = set()
        self._ignored: tuple[str, ...] = ()
        self._thread = _Thread()
        self._chance = ""
        watchers.watch_lookups(self.look_up)
        watchers.watch_variables(self._read_variable)
        watchers.watch_chance(self._take_chance, self._read_stopwatch)
        sys.addaudithook(self._audit)

    def ignore(self, folder: str | Path) -> None:
        self._ignored += (listing_of(str(folder)),)

    def reads(self) -> Reads:
        with self._busy():
            seen = {key: was for key, was in self._seen.copy().items() if not listing_of(key).startswith(self._ignored)}
            loaded = dict.fromkeys((*_installation(), *_modules(), *self._variables))
            return Reads(seen, [key for key in loaded if key not in seen], self._chance)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("open", "sqlite3.connect", "ctypes.dlopen"):
            self.look_up(arguments[0])
        elif event in ("os.listdir", "os.scandir"):
            self._list(arguments[0] or ".", with_details=event == "os.scandir")
        elif event in _REACHING_OUT:
            self._blame(next(filter(self._is_own, _callers()), None))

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
                with self._busy():  # The guard answers this with a listing of its own.
                    children = os.listdir(name)  # noqa: PTH208
                for child in children:
                    self._note(os.path.join(name, child))  # noqa: PTH118
        return None

    def _note(self, key: str) -> None:
        if key in self._seen or self._thread.is_busy or key == os.devnull or key.endswith("__pycache__"):
            return
        if key.startswith(_LIVE_FOLDERS) and not key.startswith("/dev/shm/"):
            self._take_chance()
        else:
            with self._busy():
                self._seen[key] = stamp(key, _now())

    def _read_variable(self, name: object = None) -> None:
        if (name is None or name in PASSING) and self._user_behind():
            self._variables.update(f"${each}" for each in PASSING if name in (None, each))

    def _take_chance(self, *_: Any, **__: Any) -> None:
        if not self._chance:
            self._blame(self._user_behind())

    def _read_stopwatch(self, *_: Any) -> None:
        """A library times its own work with it, and tells the user's code no date."""
        if not self._chance and self._is_own(caller := next(_callers())):
            self._blame(caller)

    def _blame(self, frame: FrameType | None) -> None:
        if frame and not self._chance:
            self._chance = f"{frame.f_code.co_filename}:{frame.f_lineno}"

    def _user_behind(self) -> FrameType | None:
        """The user's code that made this call, itself or through a library such as `uuid` or `pendulum`."""
        for frame in () if self._thread.is_busy else _callers():
            if self._is_own(frame):
                return frame
            if _module_of(frame).startswith(_INDIFFERENT):
                break
        return None

    @contextlib.contextmanager
    def _busy(self) -> Iterator[None]:
        was_busy, self._thread.is_busy = self._thread.is_busy, True
        try:
            yield
        finally:
            self._thread.is_busy = was_busy


def _module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _callers(skipping: str = "stacklint.reads.") -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame:
        if not _module_of(frame).startswith(skipping) or not frame.f_back:
            yield frame
        frame = frame.f_back


def _absolute(path: Any) -> str:
    """Not normalised, since `link/..` is not the folder that holds the link."""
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


def _modules() -> Iterator[str]:
    """The import system's look-ups cannot be watched, and most modules were loaded before the recording began."""
    for module in list(sys.modules.values()):
        # Not `getattr`, which would make a lazy module load.
        members = {}
        with contextlib.suppress(AttributeError):
            members = object.__getattribute__(module, "__dict__")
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
