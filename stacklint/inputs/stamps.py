"""The state of one thing that a run depended on, as a short text.

A key is the path of a file, the path of a folder and a separator for its listing, or `$` and a variable's name.
"""

import hashlib
import io
import os
import re
import stat
import sys
import time
from collections.abc import Iterable, Mapping

UNSETTLED = "unsettled"
"""The stamp of a file that changed so lately that another change might leave the same timestamps."""
MISSING = FileNotFoundError.__name__
_SYSTEM = sys.modules[os.name]
"""`os` as nobody has patched it."""
_SECOND = 10**9
_OURS = re.compile(r"__pycache__|stacklint-scratch-\w{8}")
"""The run itself makes these."""
_TRANSIENT = re.compile(r"\.#.*|.*(~|\.sw[a-p]|\.tmp)")
"""An editor's own files."""
_BEFORE_TRANSIENT = "\n"
_MAX_DIGESTED_BYTES = 2**24


def listing_of(folder: str) -> str:
    return folder.rstrip(os.sep) + os.sep


def stamp(key: str, read_at: int | None = None) -> str:
    """`read_at` is the earliest moment, in nanoseconds, at which the run may have read it."""
    if key.startswith("$"):
        return repr(os.environ.get(key[1:]))
    try:
        return _listing(key) if key.endswith(os.sep) else _file(key, read_at)
    except (OSError, ValueError) as error:
        return type(error).__name__


def lasting(stamp: str) -> str:
    """Without an editor's own files in a listing. A watcher can pass over those, since a save will follow."""
    return stamp.partition(_BEFORE_TRANSIENT)[0]


def is_transient(key: str) -> bool:
    return _TRANSIENT.fullmatch(os.path.basename(key)) is not None  # noqa: PTH119


def _file(path: str, read_at: int | None) -> str:
    status, link = _SYSTEM.lstat(path), ""
    if stat.S_ISLNK(status.st_mode):
        link = _SYSTEM.readlink(path)
        try:
            status = _SYSTEM.stat(path)
        except OSError:
            return f"{link} is broken"
    if not stat.S_ISREG(status.st_mode):
        return f"{link}:{status.st_mode}"
    # Unlike the time of modification, no program can set the time of change back.
    changed = max(status.st_mtime_ns, status.st_ctime_ns)
    tick = _SECOND // 50 if changed % _SECOND else 2 * _SECOND
    if read_at is not None and changed > read_at - tick:
        return UNSETTLED
    content = _content(path, status.st_size) if sys.platform == "win32" else status.st_ctime_ns
    return f"{link}:{status.st_mode}:{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{content}"


def _content(path: str, size: int) -> str:
    """Windows keeps no time of change. An installed file is replaced and not edited, so its other details tell."""
    if size > _MAX_DIGESTED_BYTES or "site-packages" in path or path.startswith(sys.base_prefix):
        return ""
    with io.FileIO(path) as file:
        return hashlib.sha256(file.readall()).hexdigest()[:32]


def _listing(folder: str) -> str:
    names: dict[bool, list[str]] = {False: [], True: []}
    with _SYSTEM.scandir(folder) as entries:
        for entry in (entry for entry in entries if not _OURS.fullmatch(entry.name)):
            kind = f"{entry.is_dir():d}{entry.is_file():d}{entry.is_symlink():d}"
            names[is_transient(entry.name)].append(f"{entry.name}/{kind}")
    digests = (hashlib.sha256(os.fsencode("/".join(sorted(each)))).hexdigest()[:32] for each in names.values())
    return _BEFORE_TRANSIENT.join(digests)


class Stamps:
    """Looks at each thing once, since the targets of a run share thousands of library files."""

    def __init__(self, started: int | None = None) -> None:
        """`started` is a moment before any process of the run had read anything."""
        self._started = started or time.time_ns()
        self._known: dict[str, str] = {}

    def of(self, keys: Iterable[str]) -> dict[str, str]:
        return {key: self._one(key) for key in keys}

    def hold(self, earlier: Mapping[str, str]) -> bool:
        return all(self._one(key) == seen != UNSETTLED for key, seen in earlier.items())

    def _one(self, key: str) -> str:
        if (known := self._known.get(key)) is None:
            known = self._known[key] = stamp(key, self._started)
        return known
