"""Writing a file so that a reader, or a crash, finds either all of the old content or all of the new."""

import contextlib
import errno
import hashlib
import importlib
import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stacklint.errors import StacklintError
from stacklint.paths import shown


def write_atomically(path: Path, data: bytes) -> None:
    """A file keeps its mode and owner, and a link to it stays a link. Raises `StacklintError` if it cannot be done."""
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)  # Renaming onto a device or a pipe would destroy it.
        else:
            _replace(Path(os.path.realpath(path)), data)
    except OSError as error:
        raise StacklintError(f"cannot write {shown(path)}: {error.strerror}") from error


@contextlib.contextmanager
def exclusively(path: Path) -> Iterator[None]:
    """One process at a time reads, changes and writes a file. Its folder is locked, since the file gets replaced."""
    folder = Path(os.path.realpath(path)).parent
    with contextlib.ExitStack() as held:
        with contextlib.suppress(OSError):  # Writing says what is wrong with the folder.
            held.enter_context(_locked_on_windows(folder) if sys.platform == "win32" else _locked(folder))
        yield


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def _locked_on_windows(folder: Path) -> Iterator[None]:
    """A folder cannot be locked there, so an empty file outside the project stands for it."""
    msvcrt: Any = importlib.import_module("msvcrt")
    name = hashlib.sha256(os.fsencode(os.path.normcase(folder))).hexdigest()[:16]
    with Path(tempfile.gettempdir(), f"stacklint-{name}.lock").open("ab") as file:
        while True:
            try:
                msvcrt.locking(file.fileno(), msvcrt.LK_LOCK, 1)
                break
            except OSError as error:
                if error.errno != errno.EDEADLK:  # That is how it gives up after ten seconds.
                    raise
        try:
            yield
        finally:
            msvcrt.locking(file.fileno(), msvcrt.LK_UNLCK, 1)


def _replace(file: Path, data: bytes) -> None:
    # Not `mkstemp`: a new file should get the mode that the umask gives.
    draft = file.with_name(f".stacklint-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as opened:
            if file.exists():
                _copy_owner(file, draft)
                shutil.copymode(file, draft)
            opened.write(data)
            opened.flush()
            os.fsync(opened.fileno())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def _copy_owner(file: Path, draft: Path) -> None:
    """Only root may give a file away, but any member of its group may keep that."""
    if hasattr(os, "chown"):
        status = file.stat()
        for user, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with contextlib.suppress(OSError):
                os.chown(draft, user, group)
