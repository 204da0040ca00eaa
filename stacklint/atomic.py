"""Writing a file so that a reader, or a crash, finds either all of the old content or all of the new."""

import contextlib
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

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
    with contextlib.ExitStack() as held:
        if sys.platform != "win32":
            import fcntl

            with contextlib.suppress(OSError):  # Writing says what is wrong with the folder.
                folder = os.open(Path(os.path.realpath(path)).parent, os.O_RDONLY)
                held.callback(os.close, folder)
                fcntl.flock(folder, fcntl.LOCK_EX)
        yield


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
