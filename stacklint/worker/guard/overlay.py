"""Which files are older than the run, and the scratch copies that take the writes to them.

Some modules rewrite a data file at every import and must load on the second run as on the first. So an overwrite
goes to a copy, which later reads see too.
"""

import os
import shutil
from pathlib import Path
from typing import Any

from stacklint.worker.guard.refusals import refuse
from stacklint.worker.tracing.journal import journal

MAX_COPY_BYTES = 512 * 2**20

_ours: set[Path] = set()
"""What this run created. Everything inside such a folder is its own too."""
copies: dict[Path, Path] = {}
removed: set[Path] = set()
"""What the target believes that it has deleted."""


def claim(path: Path) -> None:
    _ours.add(path)


def resolved(path: Any, dir_fd: int | None = None, *, follow: bool = True) -> Path:
    named = Path(os.fsdecode(path))
    if dir_fd is not None and dir_fd >= 0:
        named = Path(f"/proc/self/fd/{dir_fd}", named)
    return Path(os.path.realpath(named)) if follow else Path(os.path.realpath(named.parent), named.name)


def is_protected(path: Path) -> bool:
    """Whether the path is older than the run. One that does not exist yet is about to be the run's own."""
    if not journal.forbids("write") or path in _ours or not _ours.isdisjoint(path.parents):
        return False
    if not os.path.lexists(path):
        claim(path)
        return False
    return not ("__pycache__" in path.parts or path.is_char_device() or path.is_fifo() or path.is_relative_to("/proc"))


def was_removed(path: Path) -> bool:
    return not removed.isdisjoint((path, *path.parents))


def holds_credentials(path: Path) -> bool:
    """A placeholder that is saved to such a file would mask the real key from then on."""
    return journal.forbids("write") and (path.name.startswith(".env") or path.suffix == ".env")


def scratch_copy(path: Path, *, keep_content: bool) -> Path:
    if path not in copies:
        keep_content = keep_content and path.exists() and not was_removed(path)
        if keep_content and path.stat().st_size > MAX_COPY_BYTES:
            refuse("write", f"changing {path.name}, which is too large for a scratch copy")
        assert journal.job
        copy = Path(journal.job.scratch, f"copy-{len(copies)}")
        if keep_content:
            shutil.copyfile(path, copy)
        copy.touch()
        copies[path] = copy
    return copies[path]


def writable(path: Any, *, keep_content: bool) -> Any:
    """Where a write to `path` may go."""
    if isinstance(path, int):
        return path
    real = resolved(path)
    if not holds_credentials(real) and not (is_protected(real) and real.is_file()):
        return path
    journal.notes.append(f"{real.name} was left as it is; the write went to a scratch copy (see `--allow write`)")
    return scratch_copy(real, keep_content=keep_content)


def readable(path: Any) -> Any:
    return copies.get(resolved(path), path) if copies and not isinstance(path, int) else path
