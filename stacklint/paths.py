"""Paths as they are shown."""

import os
from pathlib import Path


def shown(path: str | Path) -> str:
    """The path from the working folder, with forward slashes."""
    try:
        return Path(os.path.relpath(path)).as_posix()
    except ValueError:  # Another drive.
        return Path(path).as_posix()
