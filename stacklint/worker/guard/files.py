"""No file that existed before the run is deleted or changed, except by appending.

Some modules rewrite a data file at every import and must load on the second run as on the first. So an
overwrite goes to a scratch copy, which later reads see too. Audit events cannot redirect: they refuse what
gets past the patched functions.
"""

import builtins
import importlib.machinery
import io
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from stacklint.worker import frames
from stacklint.worker.guard.refusals import refuse
from stacklint.worker.journal import journal
from stacklint.worker.patching import intercept, intercept_in

MAX_COPY_BYTES = 512 * 2**20

_ours: set[Path] = set()
"""What this run created. Everything inside such a folder is its own too."""
_copies: dict[Path, Path] = {}


def install() -> None:
    intercept(builtins, "open", _open)
    io.open = builtins.open
    intercept(os, "open", _os_open)
    for name in ("rename", "replace"):
        intercept(os, name, _rename)
    for name in ("chmod", "utime"):
        intercept(os, name, lambda original, path, *args, **kwargs: original(_readable(path), *args, **kwargs))
    intercept(tempfile, "mkdtemp", _make_temporary_folder)
    intercept_in("sqlite3.dbapi2", "connect", _open_database)
    intercept(importlib.machinery.SourceFileLoader, "set_data", _write_bytecode)


def use_scratch(folder: str) -> None:
    _ours.add(Path(folder).resolve())


def _resolved(path: Any, dir_fd: int | None = None, *, follow: bool = True) -> Path:
    named = Path(os.fsdecode(path))
    if dir_fd is not None and dir_fd >= 0:
        named = Path(f"/proc/self/fd/{dir_fd}", named)
    return Path(os.path.realpath(named)) if follow else Path(os.path.realpath(named.parent), named.name)


def _is_protected(path: Path) -> bool:
    """Whether the path is older than the run. One that does not exist yet is about to be the run's own."""
    if not journal.forbids("write") or path in _ours or not _ours.isdisjoint(path.parents):
        return False
    if not os.path.lexists(path):
        _ours.add(path)
        return False
    return not ("__pycache__" in path.parts or path.is_char_device() or path.is_fifo() or path.is_relative_to("/proc"))


def _scratch_copy(path: Path, *, keep_content: bool) -> Path:
    if path not in _copies:
        if keep_content and path.stat().st_size > MAX_COPY_BYTES:
            refuse("write", f"changing {path.name}, which is too large for a scratch copy")
        assert journal.job
        copy = Path(journal.job.scratch, f"copy-{len(_copies)}-{path.name}")
        if keep_content:
            shutil.copyfile(path, copy)
        copy.touch()
        _copies[path] = copy
    return _copies[path]


def _writable(path: Any, *, keep_content: bool) -> Any:
    if isinstance(path, int) or not _is_protected(real := _resolved(path)) or not real.is_file():
        return path
    journal.notes.append(f"{real.name} was left as it is; the write went to a scratch copy (see `--allow write`)")
    return _scratch_copy(real, keep_content=keep_content)


def _readable(path: Any) -> Any:
    return _copies.get(_resolved(path), path) if _copies and not isinstance(path, int) else path


def _open(original: Callable[..., Any], /, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
    overwrites = "w" in mode or ("r" in mode and "+" in mode)
    path = _writable(file, keep_content="r" in mode) if overwrites else _readable(file)
    opened = original(path, mode, *args, **kwargs)
    if "a" in mode and not isinstance(path, int) and _is_protected(real := _resolved(path)):
        opened.truncate = lambda *_: refuse("write", f"truncating {real.name}")  # It has no audit event.
    return opened


def _overwrites(flags: int) -> bool:
    writes = flags & (os.O_WRONLY | os.O_RDWR) and not flags & (os.O_APPEND | os.O_EXCL)
    return bool(writes or flags & os.O_TRUNC)


def _os_open(original: Callable[..., int], /, path: Any, flags: int, *args: Any, **kwargs: Any) -> int:
    if kwargs.get("dir_fd") is not None and flags & (os.O_WRONLY | os.O_RDWR):
        path = _resolved(path, kwargs.pop("dir_fd"))
    if _overwrites(flags):
        path = _writable(path, keep_content=not flags & os.O_TRUNC)
    elif kwargs.get("dir_fd") is None:
        path = _readable(path)
    return original(path, flags, *args, **kwargs)


def _rename(original: Callable[..., None], /, src: Any, dst: Any, **kwargs: Any) -> None:
    if not any(kwargs.values()) and _is_protected(target := _resolved(dst, follow=False)) and target.is_file():
        _audit_delete(src)
        shutil.move(src, _writable(dst, keep_content=False), copy_function=shutil.copyfile)
    else:
        original(src, dst, **kwargs)


def _open_database(original: Callable[..., Any], /, database: Any, *args: Any, **kwargs: Any) -> Any:
    """SQLite writes from C, so it gets a copy of any file that it might change."""
    name, mark, query = os.fsdecode(database), "", ""
    is_uri = name.startswith("file:")
    if is_uri:
        name, mark, query = name.removeprefix("file:").partition("?")
        name = unquote(name.removeprefix("//"))
    if name not in ("", ":memory:") and "mode=memory" not in query and _is_protected(real := _resolved(name)):
        if real.is_file() and real.stat().st_size > MAX_COPY_BYTES:
            return original(f"{real.as_uri()}?mode=ro", *args, **kwargs | {"uri": True})
        if real.is_file():
            copy = _scratch_copy(real, keep_content=True)
            if (log := Path(f"{real}-wal")).exists() and not Path(f"{copy}-wal").exists():
                shutil.copyfile(log, f"{copy}-wal")
            database = f"{copy.as_uri()}{mark}{query}" if is_uri else copy
    return original(database, *args, **kwargs)


def _make_temporary_folder(
    original: Callable[..., Any], /, suffix: Any = None, prefix: Any = None, dir: Any = None
) -> Any:
    """The target's own clean-up never runs, so its temporary folders go where ours does."""
    return original(suffix, prefix, journal.job.scratch if dir is None and journal.job else dir)


def _write_bytecode(original: Callable[..., None], loader: Any, /, *args: Any, **kwargs: Any) -> None:
    # A cache has a timestamp in whole seconds, so after a quick edit it would give a stale result.
    if not frames.is_user_file(loader.path):
        original(loader, *args, **kwargs)


def _audit_open(path: Any, _mode: str | None, flags: int) -> None:
    if isinstance(path, int) or not flags & (os.O_WRONLY | os.O_RDWR | os.O_TRUNC):
        return
    if _is_protected(real := _resolved(path)) and _overwrites(flags) and not real.is_dir():
        refuse("write", f"overwriting {real.name}")


def _audit_delete(path: Any, dir_fd: int | None = None) -> None:
    real = _resolved(path, dir_fd, follow=False)
    if os.path.lexists(real) and _is_protected(real):
        refuse("write", f"deleting {real.name}")


def _audit_rename(src: Any, dst: Any, src_dir_fd: int, dst_dir_fd: int) -> None:
    if _is_protected(source := _resolved(src, src_dir_fd, follow=False)):
        refuse("write", f"moving {source.name}")
    if _is_protected(target := _resolved(dst, dst_dir_fd, follow=False)):
        refuse("write", f"overwriting {target.name}")


def _audit_truncate(path: Any, _length: int) -> None:
    if _is_protected(real := _resolved(f"/proc/self/fd/{path}" if isinstance(path, int) else path)):
        refuse("write", f"truncating {real.name}")


def _audit_create(path: Any, dir_fd: int) -> None:
    _is_protected(_resolved(path, dir_fd, follow=False))


EVENTS: dict[str, Callable[..., None]] = {
    "open": _audit_open,
    "os.mkdir": lambda path, _mode, dir_fd: _audit_create(path, dir_fd),
    "os.symlink": lambda _target, path, dir_fd: _audit_create(path, dir_fd),
    "os.remove": _audit_delete,
    "os.rmdir": _audit_delete,
    "shutil.rmtree": _audit_delete,
    "os.rename": _audit_rename,
    "os.truncate": _audit_truncate,
}
