"""Links from the real disk into the overlay, through which native code finds what the target has made.

They are all that a run really makes, and it makes them only once such code is loaded. On Linux a link leads through
the job's own file descriptor, so parallel jobs can share one, and nobody else can save work into a scratch folder.
"""

import contextlib
import os
import sys
from collections.abc import Callable
from pathlib import Path

from stacklint.paths import LINKS_FILE
from stacklint.worker.guard.exemption import unconfined
from stacklint.worker.tracing.journal import journal

_DESCRIPTOR = 231
"""The same in every job, and under the smallest usual limit on open files."""
_OPENS_NO_FILES = frozenset((
    "_cffi_backend", "charset_normalizer", "cryptography", "google", "greenlet", "jiter", "markupsafe", "orjson",
    "ormsgpack", "pydantic_core", "regex", "rpds", "tiktoken", "uuid_utils", "websockets", "xxhash", "yaml",
    "zstandard", *sys.stdlib_module_names,
))  # fmt: skip
"""The native code that comes with the agent libraries."""

_offered: dict[str, str] = {}
_needed = _forbidden = False
_scratch = _way_in = ""


def start(scratch: str) -> None:
    global _scratch, _way_in, _needed
    _scratch = _way_in = scratch
    _needed = not journal.forbids("subprocess")  # Another program is native code too, but lacks the descriptor.
    shared = f"/proc/self/fd/{_DESCRIPTOR}"
    if not _needed and Path(shared).parent.is_dir() and not os.path.lexists(shared):
        with contextlib.suppress(OSError):
            os.dup2(folder := os.open(scratch, os.O_RDONLY), _DESCRIPTOR, inheritable=False)
            os.close(folder)
            _way_in = shared


def offer(path: str, copy: str) -> None:
    """`path` is new in a real folder, and `copy` holds it."""
    _offered[path] = copy
    if _needed:
        _make_offered()


def require() -> None:
    """From now on, code that cannot be redirected may look for what the target makes."""
    global _needed
    _needed = True
    _make_offered()


def forbid() -> None:
    """For a job beside the user's running program, which would stumble over a link."""
    global _forbidden
    _forbidden = True


def _make_offered() -> None:
    while _offered and not _forbidden:
        unconfined(_make, *_offered.popitem())


def _make(path: str, copy: str) -> None:
    # Noted first, since the job may be killed at any moment. Another job's link is noted too, and so kept for this one.
    with Path(_scratch, LINKS_FILE).open("ab") as ledger:
        ledger.write(os.fsencode(path) + b"\0")
    with contextlib.suppress(OSError):
        if sys.platform == "win32" and Path(copy).is_dir():
            sys.modules["_winapi"].CreateJunction(copy, path)  # Unlike a symbolic link, it needs no privilege.
        else:
            Path(path).symlink_to(_way_in + copy.removeprefix(_scratch))


def _audit_import(module: str, native_file: str | None, *_: object) -> None:
    if native_file and module.partition(".")[0] not in _OPENS_NO_FILES and not module.endswith("__mypyc"):
        require()


def _audit_symbol(_library: object, name: object) -> None:
    if not str(name).startswith(("Py", "_Py")):  # Those belong to the interpreter.
        require()


EVENTS: dict[str, Callable[..., None]] = {"import": _audit_import, "ctypes.dlsym": _audit_symbol}
