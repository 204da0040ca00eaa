"""SQLite writes from C, so it gets a copy of any older file that it might change."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from stacklint.worker.guard.overlay import MAX_COPY_BYTES, is_protected, resolved, scratch_copy, was_removed
from stacklint.worker.guard.refusals import refuse
from stacklint.worker.tracing.patching import intercept_in

_SQLITE_OK, _SQLITE_DENY, _SQLITE_ATTACH = 0, 1, 24


def install() -> None:
    intercept_in("sqlite3.dbapi2", "connect", _connect)


def _older_file(database: Any) -> Path | None:
    """The file behind a name or a `file:` address, if it is protected and is not opened read-only."""
    name, query = os.fsdecode(database), ""
    if name.startswith("file:"):
        name, _, query = name.removeprefix("file:").partition("?")
        name = unquote(name.removeprefix("//"))
    if name in ("", ":memory:") or "mode=memory" in query or "mode=ro" in query:
        return None
    return real if is_protected(real := resolved(name)) and real.is_file() else None


def _connect(original: Callable[..., Any], /, database: Any, *args: Any, **kwargs: Any) -> Any:
    if (real := _older_file(database)) and real.stat().st_size > MAX_COPY_BYTES:
        database, kwargs = f"{real.as_uri()}?mode=ro", kwargs | {"uri": True}
    elif real:
        database = scratch_copy(real, keep_content=True)
        log, copied_log = Path(f"{real}-wal"), Path(f"{database}-wal")
        if log.exists() and not copied_log.exists() and not was_removed(real):
            shutil.copyfile(log, copied_log)
    connection = original(database, *args, **kwargs)
    connection.set_authorizer(_authorize)
    return connection


def _authorize(action: int, name: str | None, *_: object) -> int:
    """A name that is bound as a parameter arrives as None, so it cannot be checked."""
    if action != _SQLITE_ATTACH or (name is not None and not _older_file(name)):
        return _SQLITE_OK
    try:
        refuse("write", "attaching an existing database")
    except OSError:
        return _SQLITE_DENY


def _audit_connect(database: Any) -> None:
    if real := _older_file(database):
        refuse("write", f"opening {real.name} for writing")


EVENTS: dict[str, Callable[..., None]] = {"sqlite3.connect": _audit_connect}
