"""Native code opens files without Python's knowledge. Once some is loaded, each file of the project is an input."""

import os
import sys
from collections.abc import Iterable

from stacklint.inputs.stamps import listing_of

MAX_KEYS = 20_000

_OPEN_NO_FILES = frozenset((
    "_cffi_backend", "aiohttp", "charset_normalizer", "cryptography", "frozenlist", "google", "greenlet", "jiter",
    "markupsafe", "meteorjson", "multidict", "numpy", "orjson", "ormsgpack", "PIL._imaging", "propcache",
    "pydantic_core", "regex", "rpds", "tiktoken", "uuid_utils", "websockets", "xxhash", "yaml", "yarl", "zstandard",
    *sys.stdlib_module_names,
))  # fmt: skip
"""The native code that comes with the agent libraries. What it reads, it gets from Python."""
_NOT_THE_PROJECTS = frozenset((
    ".git", ".hg", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".stacklint_cache", "__pycache__", "node_modules",
))  # fmt: skip


def may_open_files(native_module: str) -> bool:
    return _OPEN_NO_FILES.isdisjoint((native_module, native_module.partition(".")[0])) and not native_module.endswith(
        "__mypyc"
    )


def project_keys(folders: Iterable[str]) -> list[str]:
    """The keys of each file and folder, also of what git ignores. Past `MAX_KEYS` the list is cut short."""
    keys: dict[str, None] = {}
    visited = set()
    for top in folders:
        for folder, inner, files in os.walk(top, followlinks=True):
            real = os.path.realpath(folder)
            if (
                real in visited
                or len(keys) > MAX_KEYS
                or (folder != top and ("pyvenv.cfg" in files or "conda-meta" in inner))
            ):
                inner.clear()
                continue
            visited.add(real)
            inner[:] = [name for name in inner if name not in _NOT_THE_PROJECTS]
            keys |= dict.fromkeys([listing_of(folder), *(f"{listing_of(folder)}{name}" for name in files)])
    return list(keys)
