"""Embedded databases write from native code, so they are given their path in the overlay."""

import functools
import os
import re
import stat
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from stacklint.worker.guard import overlay
from stacklint.worker.guard.files import refuse_real_write
from stacklint.worker.guard.overlay import DiskEntry, affected
from stacklint.worker.guard.refusals import refuse
from stacklint.worker.runtime.patching import intercept_in
from stacklint.worker.runtime.state import current

_SQLITE_OK, _SQLITE_DENY, _SQLITE_ATTACH = 0, 1, 24


def install() -> None:
    for module in ("sqlite3.dbapi2", "pysqlite3.dbapi2"):
        intercept_in(module, "connect", _connect_sqlite)
    for module in ("dbm.gnu", "dbm.ndbm"):
        intercept_in(module, "open", functools.partial(_open, "filename", _copied_dbm))
    intercept_in("duckdb", "connect", _connect_duckdb)
    intercept_in("lancedb", "connect", functools.partial(_open, "uri", _copied_folder))
    intercept_in("lancedb", "connect_async", functools.partial(_open, "uri", _copied_folder), optional=True)
    intercept_in("chromadb.api.client", "Client.__init__", _open_chroma)


def _is_local(name: Any) -> bool:
    """Not in memory, and not an address such as `s3://bucket` or `md:shop`."""
    if not overlay.is_active() or not isinstance(name, str | bytes | os.PathLike):
        return False
    text = os.fsdecode(name)
    return bool(text) and ":" not in os.path.splitdrive(text)[1].partition("/")[0]


def _copied_file(path: Any, companions: tuple[str, ...] = ("-wal", "-journal", ".wal")) -> str:
    """`companions` are the endings of the files that belong to it."""
    entry = affected(path)
    if not entry.is_copied:
        for companion in (affected(entry.path + ending) for ending in companions):
            if stat.S_ISREG(companion.older_mode):
                overlay.writable(companion, keep_content=True)
    return overlay.writable(entry, keep_content=True)


def _copied_dbm(path: Any) -> str:
    return _copied_file(path, (".db", ".dir", ".pag"))


def _copied_folder(path: Any) -> str:
    return overlay.copied_folder(affected(os.path.expanduser(path)))


def _open(
    parameter: str, copied: Callable[[Any], str], original: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> Any:
    if args and _is_local(args[0]):
        args = (copied(args[0]), *args[1:])
    elif _is_local(kwargs.get(parameter)):
        kwargs[parameter] = copied(kwargs[parameter])
    return original(*args, **kwargs)


def _connect_duckdb(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    is_read_only = bool(args[1] if len(args) > 1 else kwargs.get("read_only"))
    copied = overlay.readable if is_read_only else _copied_file
    return _open("database", lambda path: copied(os.path.expanduser(path)), original, *args, **kwargs)


def _open_chroma(original: Callable[..., None], /, *args: Any, **kwargs: Any) -> None:
    for settings in (*args[1:], *kwargs.values()):
        if getattr(settings, "is_persistent", False) and _is_local(settings.persist_directory):
            settings.persist_directory = _copied_folder(settings.persist_directory)
    original(*args, **kwargs)


def _sqlite_file(database: Any) -> tuple[DiskEntry | None, str]:
    """The file behind a name or a `file:` address, and the options of the address."""
    name, query = os.fsdecode(database), ""
    if name.startswith("file:"):
        address = urlsplit(name)
        name, query = re.sub(r"^/(?=[A-Za-z]:)", "", unquote(address.path)), address.query
    is_file = name not in ("", ":memory:") and "mode=memory" not in query and "vfs=memdb" not in query
    return affected(name) if is_file and overlay.is_active() else None, query


def _connect_sqlite(original: Callable[..., Any], /, database: Any, *args: Any, **kwargs: Any) -> Any:
    """Even a reader gets a copy, since it would make files beside a database that has a write-ahead log."""
    entry, query = _sqlite_file(database)
    if entry and overlay.is_too_large(entry):
        database, kwargs = f"{Path(entry.path).as_uri()}?mode=ro&immutable=1", kwargs | {"uri": True}
    elif entry and query:
        database, kwargs = f"{Path(_copied_file(entry.path)).as_uri()}?{query}", kwargs | {"uri": True}
    elif entry:
        database = _copied_file(entry.path)
    connection = original(database, *args, **kwargs)
    if overlay.is_active():
        connection.set_authorizer(_authorize)
    return connection


def _authorize(action: int, name: str | None, *_: object) -> int:
    try:
        if action == _SQLITE_ATTACH and name is None:  # It is bound as a parameter, and so cannot be checked.
            refuse("write", "attaching a database whose name is a parameter")
        if action == _SQLITE_ATTACH:
            _audit_connect(name)
            if current.recorder and (entry := _sqlite_file(name)[0]):
                current.recorder.look_up(entry.path)
                current.recorder.look_up(f"{entry.path}-wal")
    except OSError:
        return _SQLITE_DENY
    return _SQLITE_OK


def _audit_connect(database: Any) -> None:
    entry, query = _sqlite_file(database)
    if entry and "mode=ro" not in query:
        refuse_real_write(entry.path)


EVENTS: dict[str, Callable[..., None]] = {"sqlite3.connect": _audit_connect}
