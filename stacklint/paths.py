"""Paths as they are shown, and those that only a running job has put there."""

import os
from pathlib import Path

OVERLAY_FOLDER = "stacklint-overlay"
"""In a job's scratch folder, what holds the files that the target writes."""


def shown(path: str | Path) -> str:
    """Relative to the working folder, with forward slashes."""
    try:
        return Path(os.path.relpath(path)).as_posix()
    except ValueError:  # Another drive.
        return Path(path).as_posix()


def is_overlay_link(path: str | os.PathLike[str]) -> bool:
    try:
        return OVERLAY_FOLDER in os.readlink(path)  # noqa: PTH115
    except (OSError, ValueError):
        return False
