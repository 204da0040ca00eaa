"""No real file is made or changed: the calls that would do so go to the overlay. The events refuse what gets past."""

import builtins
import errno
import functools
import importlib.machinery
import os
import shutil
import stat
import tempfile
from collections.abc import Callable
from typing import Any, NoReturn

from stacklint.worker.guard import exemption, overlay, reading
from stacklint.worker.guard.overlay import DiskEntry, affected, make_room, on_disk, readable, writable
from stacklint.worker.guard.redirection import redirect
from stacklint.worker.guard.refusals import refuse
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.patching import intercept
from stacklint.worker.runtime.state import current, observed

_CHANGING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_NO_FOLLOW = getattr(os, "O_NOFOLLOW", 0)
_MODE_FLAGS = {"w": os.O_CREAT | os.O_TRUNC, "a": os.O_CREAT | os.O_APPEND, "x": os.O_CREAT | os.O_EXCL, "+": os.O_RDWR}
_ATTRIBUTES = ("chmod", "chown", "chflags", "utime", "setxattr", "removexattr")


def install() -> None:
    redirect(builtins, "open", _open)
    redirect(os, "open", _os_open)
    for name in ("mkdir", "mkfifo", "mknod"):
        redirect(os, name, _create)
    redirect(os, "symlink", _symlink)
    redirect(os, "link", _link)
    redirect(os, "truncate", _truncate)
    for name in ("rename", "replace"):
        redirect(os, name, _rename)
    for name in _ATTRIBUTES:
        redirect(os, name, functools.partial(_set_attributes, True))
        redirect(os, f"l{name}", functools.partial(_set_attributes, False))
    intercept(tempfile, "_sanitize_params", _temporary_location)
    intercept(importlib.machinery.SourceFileLoader, "set_data", _write_bytecode)


def fail(code: int, path: Any) -> NoReturn:
    raise OSError(code, os.strerror(code), os.fspath(path))


def destination(path: Any, flags: int, dir_fd: int | None = None) -> Any:
    follow = not flags & (os.O_EXCL | _NO_FOLLOW)
    if not flags & _CHANGING:
        return readable(path, dir_fd, follow=follow) if overlay.is_touched() else path
    entry = affected(path, dir_fd, follow=follow)
    if flags & os.O_CREAT and flags & os.O_EXCL and entry.mode:
        fail(errno.EEXIST, path)
    if entry.is_free:
        return entry.path if entry.is_roundabout else path
    if not flags & os.O_CREAT and not entry.mode:
        fail(errno.ENOENT, path)
    # A log that is too large to copy starts afresh.
    starts_empty = flags & os.O_TRUNC or (flags & os.O_APPEND and overlay.is_too_large(entry))
    destination = writable(entry, keep_content=not starts_empty)
    if stat.S_ISREG(entry.older_mode):
        _note_diverted(entry)
    if entry.name.endswith(".py"):
        reading.expect_new_modules()
    return destination


def _open(original: Callable[..., Any], /, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
    if not isinstance(file, str | bytes | os.PathLike):
        return original(file, mode, *args, **kwargs)
    flags = functools.reduce(int.__or__, (_MODE_FLAGS.get(letter, 0) for letter in mode), 0)
    path = destination(file, flags)
    opened = original(path, mode, *args, **kwargs)
    if path is not file:
        buffer = getattr(opened, "buffer", opened)
        getattr(buffer, "raw", buffer).name = os.fspath(file)
    if flags:
        overlay.opened[opened.fileno()] = os.path.abspath(os.fsdecode(path))
    return opened


def _os_open(original: Callable[..., int], /, path: Any, flags: int, *args: Any, **kwargs: Any) -> int:
    path = destination(path, flags, kwargs.get("dir_fd"))
    descriptor = original(path, flags, *args, **kwargs)
    if flags & _CHANGING:
        overlay.opened[descriptor] = os.path.abspath(os.fsdecode(path))
    return descriptor


def _make(path: Any, dir_fd: int | None, make: Callable[[str], object]) -> None:
    entry = affected(path, dir_fd, follow=False)
    if entry.mode:
        fail(errno.EEXIST, path)
    make(make_room(entry))


def _create(original: Callable[..., None], /, path: Any, *args: Any, dir_fd: int | None = None, **kwargs: Any) -> None:
    _make(path, dir_fd, lambda copy: original(copy, *args, **kwargs))


def _symlink(
    original: Callable[..., None], /, src: Any, dst: Any, *args: Any, dir_fd: int | None = None, **kwargs: Any
) -> None:
    _make(dst, dir_fd, lambda copy: original(src, copy, *args, **kwargs))


def _link(original: Callable[..., None], /, src: Any, dst: Any, **kwargs: Any) -> None:
    """A second name for a real file would be a way to change it."""
    source = affected(src, kwargs.get("src_dir_fd"))
    if not source.mode:
        fail(errno.ENOENT, src)
    is_real = source.older_mode and not source.is_copied
    link = shutil.copyfile if is_real else functools.partial(exemption.unconfined, original)
    _make(dst, kwargs.get("dst_dir_fd"), lambda copy: link(source.actual, copy))


def _truncate(original: Callable[..., None], /, path: Any, length: int) -> None:
    original(readable(path), length)


def _rename(original: Callable[..., None], /, src: Any, dst: Any, **kwargs: Any) -> None:
    source = affected(src, kwargs.get("src_dir_fd"), follow=False)
    target = affected(dst, kwargs.get("dst_dir_fd"), follow=False)
    if not source.mode:
        fail(errno.ENOENT, src)
    if source.older_mode:
        refuse("write", f"moving {source.name}")
    if target.older_mode and (stat.S_ISDIR(target.older_mode) or stat.S_ISDIR(source.mode)):
        refuse("write", f"overwriting {target.name}")
    # Both are in the scratch folder, but the first Landlock lets no file change its folder.
    exemption.unconfined(original, source.actual, make_room(target))
    if target.older_mode:
        _note_diverted(target)


def _note_diverted(entry: DiskEntry) -> None:
    observed.notes.append(f"{entry.name} was left as it is; the write went to a scratch copy (see `--allow write`)")


def _set_attributes(follow: bool, original: Callable[..., None], /, path: Any, *args: Any, **kwargs: Any) -> None:
    """An older file keeps its mode, its owner and its times."""
    entry = affected(path, kwargs.get("dir_fd"), follow=kwargs.get("follow_symlinks", follow))
    if isinstance(path, int):
        if on_disk(path).is_free:
            original(path, *args, **kwargs)
    elif entry.is_copied or not entry.older_mode:
        original(entry.actual, *args, **kwargs)


def _temporary_location(original: Callable[..., Any], /, prefix: Any, suffix: Any, folder: Any) -> Any:
    """The target's own clean-up never runs, so its temporary files go where ours does."""
    is_text = not isinstance(prefix, bytes) and not isinstance(suffix, bytes)
    return original(prefix, suffix, current.job.scratch if folder is None and current.has_job and is_text else folder)


def _write_bytecode(original: Callable[..., None], loader: Any, /, *args: Any, **kwargs: Any) -> None:
    # A cache has a timestamp in whole seconds, so after a quick edit it would give a stale result.
    if not frames.is_user_file(loader.path) and not (overlay.is_touched() and overlay.locate(loader.path).is_copied):
        exemption.unconfined(original, loader, *args, **kwargs)


def refuse_real_write(path: Any) -> None:
    """For a write that cannot be redirected."""
    real = on_disk(path)
    if real.is_free or (real.older_mode and not stat.S_ISREG(real.older_mode)):
        return
    if affected(path).parent.mode:  # Otherwise the system will say that there is no such folder.
        refuse("write", f"{'overwriting' if real.older_mode else 'creating'} {real.name}")


def _audit_open(path: Any, _mode: str | None, flags: int) -> None:
    if flags & _CHANGING and not isinstance(path, int) and overlay.is_active():
        refuse_real_write(path)


def audit_change(
    action: str, path: Any, dir_fd: int | None = None, *, follow: bool = False, may_create: bool = False
) -> None:
    """The patched functions pass only paths in the scratch folder or absent ones, so any other has come around them."""
    if not overlay.is_active() or (entry := on_disk(path, dir_fd, follow=follow)).is_free:
        return
    if may_create or entry.older_mode:
        refuse("write", f"{action} {entry.name}")


def audit_creation(path: Any, dir_fd: int | None = None) -> None:
    audit_change("creating", path, dir_fd, may_create=True)


def _audit_rename(src: Any, dst: Any, src_dir_fd: int, dst_dir_fd: int) -> None:
    audit_change("moving", src, src_dir_fd)
    audit_creation(dst, dst_dir_fd)


def _audit_attributes(event: str, path: Any, *details: Any) -> None:
    audit_change("changing", path, details[-1] if event in ("chmod", "chown", "utime") else None)


EVENTS: dict[str, Callable[..., None]] = {
    "open": _audit_open,
    "os.mkdir": lambda path, _mode, dir_fd: audit_creation(path, dir_fd),
    "os.symlink": lambda _target, path, dir_fd: audit_creation(path, dir_fd),
    "os.link": _audit_rename,
    "os.rename": _audit_rename,
    "os.truncate": lambda path, _length: audit_change("truncating", path, follow=True),
    **{f"os.{name}": functools.partial(_audit_attributes, name) for name in _ATTRIBUTES},
}
