"""Noticing changes on disk, at a cost that does not grow with the project."""

import os
import sys
import time
from collections.abc import Iterable
from pathlib import Path

from stacklint.inputs.stamps import lasting, listing_of, stamp
from stacklint.settings import SETTINGS_FILE
from stacklint.targets.walk import project_files

SURVEY_SHARE = 0.005
"""The share of one core that the search may use. A larger project takes longer, and costs no more."""
SURVEY_SECONDS = 0.5
_SECOND = 10**9


class PolledStamps:
    """`lasting` stamps, without listing a folder again while its timestamps are the same."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[tuple[int, ...], str]] = {}

    def of(self, key: str) -> str:
        if not key.endswith(os.sep) and sys.platform != "win32":
            return stamp(key)
        try:
            status = os.stat(key)  # noqa: PTH116
        except (OSError, ValueError):
            return stamp(key)
        times = (status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size)
        if (known := self._known.get(key)) and known[0] == times:
            return known[1]
        # A second change within one tick of the file system's clock would leave the same times.
        tick = _SECOND // 20 if status.st_mtime_ns % _SECOND else 2 * _SECOND
        is_settled = abs(time.time_ns() - status.st_mtime_ns) > tick
        found = lasting(stamp(key))
        if is_settled:
            self._known[key] = (times, found)
        return found

    def differ(self, seen: Iterable[tuple[str, str]]) -> bool:
        return any(self.of(key) != earlier for key, earlier in seen)


class FolderStamps:
    """The files and folders that decide which targets there are, as they were when it was made."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._stamps = PolledStamps()
        self.seen: dict[str, str] = {}
        for path in paths:
            self.accept(str(path))
            for file in project_files(path, self._enter) if path.is_dir() else ():
                self.accept(str(file))
        self._pending = iter(list(self.seen))
        self._due = time.monotonic() + SURVEY_SECONDS

    def accept(self, path: str) -> None:
        self.seen[path] = self._stamps.of(path)

    def has_changed(self, path: str) -> bool:
        return path in self.seen and self._stamps.of(path) != self.seen[path]

    def step(self) -> bool:
        """Look at the next few, if it is time to. True if one has changed."""
        if time.monotonic() < self._due:
            return False
        started = time.thread_time()
        for path in self._pending:
            if self.has_changed(path):
                return True
            if (spent := time.thread_time() - started) > SURVEY_SHARE * SURVEY_SECONDS:
                self._due = time.monotonic() + spent / SURVEY_SHARE
                return False
        self._pending, self._due = iter(list(self.seen)), time.monotonic() + SURVEY_SECONDS
        return False

    def _enter(self, folder: Path) -> None:
        self.accept(listing_of(str(folder)))
        for file in (folder / ".gitignore", folder / SETTINGS_FILE):
            if file.is_file():
                self.accept(str(file))
