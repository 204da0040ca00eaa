"""The project's files and folders that a run read, each as it was at that moment."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from stacklint.syntax.signatures import signature
from stacklint.worker.tracing import frames
from stacklint.worker.tracing.journal import journal

_SYSTEM_FOLDERS = ("/dev/", "/etc/", "/proc/", "/sys/")

_read: dict[str, str] = {}
_written: set[str] = set()


def files_read() -> list[str]:
    return list(_read.copy())


def current_inputs() -> dict[str, str]:
    """What the run changed itself is taken as it is now, or the run would always look out of date."""
    assert journal.job
    root, scratch = journal.job.root, journal.job.scratch
    read = {path: seen for path, seen in _read.copy().items() if not path.startswith(scratch)}
    # A test for whether a file exists is not audited, so the folders around what was read stand in for it.
    around = {str(folder) for path in read for folder in Path(path).parents if folder.is_relative_to(root)}
    changed = {str(each) for path in _written.copy() for each in (path, Path(path).parent)}
    return {
        path: signature(path) if path in changed or path not in read else read[path]
        for path in sorted({*read, *around})
    }


def _note_read(path: Any) -> None:
    name = _absolute(path)
    if name and name not in _read and not name.startswith(_SYSTEM_FOLDERS) and frames.is_user_file(name):
        _read[name] = ""  # Taking a folder's signature lists it, which leads here again.
        _read[name] = signature(name)


def _note_open(path: Any, _mode: str | None, flags: int) -> None:
    if flags & (os.O_WRONLY | os.O_RDWR):
        _written.add(_absolute(path))
    else:
        _note_read(path)


def _absolute(path: Any) -> str:
    return os.path.abspath(os.fsdecode(path)) if isinstance(path, str | bytes | os.PathLike) else ""  # noqa: PTH100


EVENTS: dict[str, Callable[..., None]] = {
    "open": _note_open,
    "os.listdir": _note_read,
    "os.scandir": _note_read,
    "os.mkdir": lambda path, *_: _written.add(_absolute(path)),
}
