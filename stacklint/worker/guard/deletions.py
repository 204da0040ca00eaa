"""Nothing that existed before the run is deleted.

To delete a file and write it again is one more way to rewrite it. So a deletion is skipped at first, and counts as
refused only if the target never puts anything in its place.
"""

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from stacklint.worker import spy
from stacklint.worker.guard import overlay
from stacklint.worker.guard.overlay import is_protected, resolved
from stacklint.worker.guard.refusals import Refusal, refuse
from stacklint.worker.tracing import frames
from stacklint.worker.tracing.patching import intercept

_skipped: dict[Path, tuple[Refusal, bool]] = {}


def install() -> None:
    for owner, name in ((os, "remove"), (os, "unlink"), (shutil, "rmtree")):
        intercept(owner, name, _delete)
    intercept(os, "mkdir", _make_folder)


def refused_deletions() -> dict[Refusal, bool]:
    """Each with whether it came before the first agent."""
    rewritten = {folder for path in overlay.copies.copy() for folder in (path, *path.parents)}
    return dict(entry for path, entry in _skipped.copy().items() if path not in rewritten)


def _delete(original: Callable[..., None], /, path: Any, *args: Any, **kwargs: Any) -> None:
    real = resolved(path, kwargs.get("dir_fd"), follow=False)
    if not (os.path.lexists(real) and is_protected(real)):
        return original(path, *args, **kwargs)
    overlay.removed.add(real)
    overlay.copies.pop(real, None)
    _skipped[real] = Refusal("write", f"deleting {real.name}", frames.here()), not spy.has_agent()
    return None


def _make_folder(original: Callable[..., None], /, path: Any, *args: Any, **kwargs: Any) -> None:
    if overlay.removed and overlay.was_removed(real := resolved(path, kwargs.get("dir_fd"))) and real.is_dir():
        _skipped.pop(real, None)
    else:
        original(path, *args, **kwargs)


def _audit_delete(path: Any, dir_fd: int | None = None) -> None:
    real = resolved(path, dir_fd, follow=False)
    if os.path.lexists(real) and is_protected(real):
        refuse("write", f"deleting {real.name}")


EVENTS: dict[str, Callable[..., None]] = dict.fromkeys(("os.remove", "os.rmdir", "shutil.rmtree"), _audit_delete)
