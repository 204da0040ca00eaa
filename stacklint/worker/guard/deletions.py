"""Nothing that existed before the run is deleted. It only leaves the target's view.

To delete a file and write it again is one more way to rewrite it. So a deletion counts as refused only if the target
never puts anything in its place.
"""

import errno
import functools
import os
import shutil
import stat
from collections.abc import Callable
from typing import Any

from stacklint.worker import spy
from stacklint.worker.guard import exemption, overlay
from stacklint.worker.guard.files import audit_change, fail
from stacklint.worker.guard.overlay import DiskEntry, affected
from stacklint.worker.guard.redirection import redirect
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.state import BlockedAction

_skipped: dict[str, tuple[BlockedAction, bool]] = {}


def install() -> None:
    for name in ("remove", "unlink"):
        redirect(os, name, _delete_file)
    redirect(os, "rmdir", _delete_folder)
    redirect(shutil, "rmtree", _delete_tree)


def refused_deletions() -> dict[BlockedAction, bool]:
    """Each with whether it came before the first agent."""
    return dict(entry for path, entry in _skipped.copy().items() if not os.path.lexists(path))


def _skip(entry: DiskEntry) -> None:
    overlay.hide(entry)
    _skipped[entry.path] = BlockedAction("write", f"deleting {entry.name}", frames.here()), not spy.has_agent()


def _delete_file(original: Callable[..., None], /, path: Any, *, dir_fd: int | None = None) -> None:
    entry = affected(path, dir_fd, follow=False)
    if stat.S_ISDIR(entry.older_mode):
        fail(errno.EISDIR, path)
    elif entry.older_mode:
        _skip(entry)
    else:
        original(entry.path if entry.is_free else entry.copy)


def _delete_folder(original: Callable[..., None], /, path: Any, *, dir_fd: int | None = None) -> None:
    entry = affected(path, dir_fd, follow=False)
    if not entry.older_mode:
        original(entry.path if entry.is_free else entry.copy)
    elif not stat.S_ISDIR(entry.mode):
        fail(errno.ENOTDIR, path)
    elif os.listdir(entry.path):
        fail(errno.ENOTEMPTY, path)
    else:
        _skip(entry)


def _delete_tree(
    original: Callable[..., None], /, path: Any, *args: Any, dir_fd: int | None = None, **kwargs: Any
) -> None:
    entry = affected(path, dir_fd, follow=False) if path else None
    if entry and stat.S_ISDIR(entry.older_mode):
        _skip(entry)
    elif entry and stat.S_ISDIR(entry.mode):
        with exemption.real_files():  # It follows no link, and names files in a way that some systems cannot trace.
            shutil.rmtree(entry.actual, ignore_errors=True)
    else:
        original(path, *args, dir_fd=dir_fd, **kwargs)  # It is no folder, and this fails as the caller expects.


EVENTS: dict[str, Callable[..., None]] = dict.fromkeys(
    ("os.remove", "os.rmdir"), functools.partial(audit_change, "deleting")
)
