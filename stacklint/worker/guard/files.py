"""No file that existed before the run is changed, except by appending.

Audit events cannot redirect a write, so the functions that open files are patched. The events refuse what gets past.
"""

import builtins
import importlib.machinery
import io
import os
import shutil
import tempfile
from collections.abc import Callable
from typing import Any

from stacklint.worker.guard import overlay
from stacklint.worker.guard.overlay import is_protected, readable, resolved, writable
from stacklint.worker.guard.refusals import refuse
from stacklint.worker.tracing import frames
from stacklint.worker.tracing.journal import journal
from stacklint.worker.tracing.patching import intercept

_WRITING = os.O_WRONLY | os.O_RDWR


def install() -> None:
    intercept(builtins, "open", _open)
    io.open = builtins.open
    intercept(os, "open", _os_open)
    for name in ("rename", "replace"):
        intercept(os, name, _rename)
    for name in ("chmod", "utime"):
        intercept(os, name, _set_attributes)
    intercept(tempfile, "_sanitize_params", _temporary_location)
    intercept(importlib.machinery.SourceFileLoader, "set_data", _write_bytecode)


def _open(original: Callable[..., Any], /, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
    if isinstance(file, int) or journal.job is None:
        return original(file, mode, *args, **kwargs)
    if "x" in mode and overlay.was_removed(resolved(file)):
        mode = mode.replace("x", "w")
    diverted = "w" in mode or ("r" in mode and "+" in mode) or ("a" in mode and _must_not_grow(file))
    path = writable(file, keep_content="w" not in mode) if diverted else readable(file)
    opened = original(path, mode, *args, **kwargs)
    if "a" in mode and is_protected(real := resolved(path)):
        opened.truncate = lambda *_: refuse("write", f"truncating {real.name}")  # It has no audit event.
    return opened


def _must_not_grow(file: Any) -> bool:
    """A store such as `shelve` appends to an index of its data file, so either both change or neither."""
    real = resolved(file)
    has_diverted_twin = any(path.with_suffix("") == real.with_suffix("") for path in overlay.copies)
    return has_diverted_twin or overlay.holds_credentials(real) or overlay.was_removed(real)


def _overwrites(flags: int) -> bool:
    return bool((flags & _WRITING and not flags & (os.O_APPEND | os.O_EXCL)) or flags & os.O_TRUNC)


def _os_open(original: Callable[..., int], /, path: Any, flags: int, *args: Any, **kwargs: Any) -> int:
    if kwargs.get("dir_fd") is not None and flags & _WRITING:
        path = resolved(path, kwargs.pop("dir_fd"))
    if _overwrites(flags):
        path = writable(path, keep_content=not flags & os.O_TRUNC)
    elif kwargs.get("dir_fd") is None:
        path = readable(path)
    return original(path, flags, *args, **kwargs)


def _rename(original: Callable[..., None], /, src: Any, dst: Any, **kwargs: Any) -> None:
    is_new_file = not (any(kwargs.values()) or is_protected(resolved(src, follow=False))) and os.path.isfile(src)  # noqa: PTH113
    if not is_new_file or (target := writable(dst, keep_content=False)) is dst:
        original(src, dst, **kwargs)
    else:
        shutil.copyfile(src, target)
        os.unlink(src)  # noqa: PTH108


def _set_attributes(original: Callable[..., None], /, path: Any, *args: Any, **kwargs: Any) -> None:
    """An older file keeps its mode and its times."""
    path = readable(path)
    if isinstance(path, int) or not os.path.lexists(path) or not is_protected(resolved(path)):
        original(path, *args, **kwargs)


def _temporary_location(original: Callable[..., Any], /, prefix: Any, suffix: Any, folder: Any) -> Any:
    """The target's own clean-up never runs, so its temporary files go where ours does."""
    is_text = not isinstance(prefix, bytes) and not isinstance(suffix, bytes)
    return original(prefix, suffix, journal.job.scratch if folder is None and journal.job and is_text else folder)


def _write_bytecode(original: Callable[..., None], loader: Any, /, *args: Any, **kwargs: Any) -> None:
    # A cache has a timestamp in whole seconds, so after a quick edit it would give a stale result.
    if not frames.is_user_file(loader.path):
        original(loader, *args, **kwargs)


def _audit_open(path: Any, _mode: str | None, flags: int) -> None:
    if isinstance(path, int) or not flags & (_WRITING | os.O_TRUNC):
        return
    if is_protected(real := resolved(path)) and _overwrites(flags) and not real.is_dir():
        refuse("write", f"overwriting {real.name}")


def _audit_rename(src: Any, dst: Any, src_dir_fd: int, dst_dir_fd: int) -> None:
    if is_protected(source := resolved(src, src_dir_fd, follow=False)):
        refuse("write", f"moving {source.name}")
    if is_protected(target := resolved(dst, dst_dir_fd, follow=False)):
        refuse("write", f"overwriting {target.name}")


def _audit_truncate(path: Any, _length: int) -> None:
    if is_protected(real := resolved(f"/proc/self/fd/{path}" if isinstance(path, int) else path)):
        refuse("write", f"truncating {real.name}")


def _audit_create(path: Any, dir_fd: int) -> None:
    if not os.path.lexists(real := resolved(path, dir_fd, follow=False)):
        overlay.claim(real)


EVENTS: dict[str, Callable[..., None]] = {
    "open": _audit_open,
    "os.mkdir": lambda path, _mode, dir_fd: _audit_create(path, dir_fd),
    "os.symlink": lambda _target, path, dir_fd: _audit_create(path, dir_fd),
    "os.rename": _audit_rename,
    "os.truncate": _audit_truncate,
}
