"""Keeping the bytecode of installed packages where Python is told to write none, as it is in many containers.

uv installs no bytecode either, and then compiling takes most of each import. Python's own files are still read first.
"""

import contextlib
import functools
import importlib.util
import marshal
import os
import shutil
import sys
import time
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any

KEPT_SECONDS = 30 * 24 * 3600
_OWN_AND_STANDARD = tuple(f"{Path(file).parent}{os.sep}" for file in (__file__, os.__file__))


@functools.cache
def folder() -> Path | None:
    """It has a folder for each environment."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    return home / "stacklint" / "bytecode" if sys.dont_write_bytecode and home.is_absolute() else None


def install() -> None:
    if (shared := folder()) is None:
        return
    own = shared / _name_for(sys.prefix)
    try:
        own.mkdir(parents=True, exist_ok=True)
        os.utime(own)
        for each in shared.iterdir():
            if each.stat().st_mtime < time.time() - KEPT_SECONDS:
                shutil.rmtree(each, ignore_errors=True)
    except OSError:
        return
    compile_source = SourceFileLoader.source_to_code

    def source_to_code(loader: Any, data: Any, path: Any = "<string>", *args: Any, **options: Any) -> Any:
        is_plain_import = isinstance(data, bytes) and isinstance(path, str) and not options
        if not (is_plain_import and _is_installed(path)):
            return compile_source(loader, data, path, *args, **options)
        file, digest = str(own / _name_for(path)), importlib.util.source_hash(data)
        with contextlib.suppress(OSError, EOFError, ValueError, TypeError):
            kept = loader.get_data(file)
            if kept.startswith(digest) and isinstance(code := marshal.loads(kept[len(digest) :]), CodeType):
                return code
        code = compile_source(loader, data, path, *args)
        loader.set_data(file, digest + marshal.dumps(code))
        return code

    SourceFileLoader.source_to_code = source_to_code  # type: ignore[method-assign, assignment]


def _is_installed(path: str) -> bool:
    """The user's own files may hold secrets, so they are not copied anywhere."""
    return path.startswith(_OWN_AND_STANDARD) or not {"site-packages", "dist-packages"}.isdisjoint(path.split(os.sep))  # noqa: PTH206


def _name_for(path: str) -> str:
    return importlib.util.source_hash(os.fsencode(f"{path} {sys.flags.optimize}")).hex()
