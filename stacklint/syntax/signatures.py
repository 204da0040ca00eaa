"""Telling whether a file or a folder has changed since it was read."""

import os
import re
import stat
import zlib

_TRANSIENT = re.compile(r"__pycache__|\.#.*|.*(~|\.sw[a-p]|\.tmp)")


def signature(path: str) -> str:
    """For a folder this covers its names only, so that an editor's save of some other file is no change."""
    try:
        status = os.stat(path)  # noqa: PTH116
        if not stat.S_ISDIR(status.st_mode):
            return f"{status.st_ino}:{status.st_mtime_ns}:{status.st_size}"
        with os.scandir(path) as entries:
            names = sorted(entry.name for entry in entries if not _TRANSIENT.fullmatch(entry.name))
    except (OSError, ValueError):
        return "missing"
    return str(zlib.crc32(os.fsencode("/".join(names))))
