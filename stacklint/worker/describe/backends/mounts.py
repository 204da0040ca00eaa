"""Which backend holds a path, and what the local ones have on disk. No other backend is ever read."""

import functools
import itertools
import os
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from stacklint.worker.describe.backends.backend import kind_of

MAX_WALKED = 5000


@dataclass(frozen=True)
class Mount:
    """A backend, and the folder under which the agent sees it."""

    prefix: PurePosixPath
    backend: Any

    @property
    def on_disk(self) -> bool:
        return kind_of(self.backend) in ("disk", "shell")

    @property
    def base(self) -> Path:
        """The folder on disk that `prefix` stands for."""
        root = Path(self.backend.cwd)
        return root if self.backend.virtual_mode else Path(root.anchor)

    def holds(self, path: str) -> bool:
        return PurePosixPath(path).is_relative_to(self.prefix)

    def to_disk(self, path: str) -> Path:
        return self.base / PurePosixPath(path).relative_to(self.prefix)

    def to_agent(self, file: Path) -> str:
        return str(self.prefix / file.relative_to(self.base).as_posix())


class Mounts:
    def __init__(self, backend: Any) -> None:
        self._all = sorted(_mounts(backend, PurePosixPath("/")), key=lambda mount: -len(mount.prefix.parts))
        self.on_disk = [mount for mount in self._all if mount.on_disk]

    def holder(self, path: str) -> Mount:
        return next((mount for mount in self._all if mount.holds(path)), self._all[-1])

    def is_folder(self, path: str) -> bool:
        mount = self.holder(path)
        if mount.prefix == PurePosixPath(path):
            return True
        # Unlike `Path.is_dir`, this does not raise on a folder that we may not enter.
        return mount.on_disk and mount.holds(path) and os.path.isdir(mount.to_disk(path))  # noqa: PTH112

    def dotfiles_under(self, folder: str) -> Iterator[str]:
        """The files on disk with a dotted name in their path, as the agent sees them."""
        for mount, start in self._starts(folder):
            for file in _files(start)[0]:
                if "/." in (path := mount.to_agent(file)) and self.holder(path) is mount:
                    yield path

    def has_too_many_files(self, folder: str) -> bool:
        return any(_files(start)[1] for _, start in self._starts(folder))

    def _starts(self, folder: str) -> Iterator[tuple[Mount, Path]]:
        for mount in self.on_disk:
            root = Path(mount.backend.cwd)
            start = mount.to_disk(folder) if mount.holds(folder) else root
            if mount.holds(folder) or mount.prefix.is_relative_to(folder):
                # Without virtual mode `/` is the whole machine; the root is the part that the user has in mind.
                yield mount, root if root.is_relative_to(start) else start


def _mounts(backend: Any, prefix: PurePosixPath) -> Iterator[Mount]:
    if kind_of(backend) != "composite":
        yield Mount(prefix, backend)
        return
    for route, inner in backend.routes.items():
        if str(route).startswith("/"):
            yield from _mounts(inner, prefix / str(route).lstrip("/"))
    yield from _mounts(backend.default, prefix)


@functools.cache
def _files(folder: Path) -> tuple[list[Path], bool]:
    """The files nearest to the top, without following links to folders, and whether it gave up early."""
    files, pending, budget = [], deque([folder]), MAX_WALKED
    while pending and budget:
        try:
            with os.scandir(pending.popleft()) as listing:
                entries = sorted(itertools.islice(listing, budget), key=lambda entry: entry.name)
            budget -= len(entries)
            pending += [Path(entry) for entry in entries if entry.is_dir(follow_symlinks=False)]
            files += [Path(entry) for entry in entries if entry.is_file()]
        except OSError:
            continue
    return files, not budget
