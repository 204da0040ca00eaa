"""Paths as they are shown, and those that only a running job has put there."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

OVERLAY_FOLDER = "stacklint-overlay"
"""In a job's scratch folder, what holds the files that the target writes."""
LINKS_FILE = "links.txt"
"""Beside it, the real paths at which the job has put a link into the overlay."""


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


def remove_overlay_links(scratch: str, still_running: Iterable[str] = ()) -> None:
    """Remove a job's links, except those that other jobs use. What someone has put in a link's place stays."""
    for path in filter(is_overlay_link, _links_of(scratch).difference(*map(_links_of, still_running))):
        with contextlib.suppress(OSError):
            Path(path).unlink()


def _links_of(scratch: str) -> set[str]:
    try:
        return set(os.fsdecode(Path(scratch, LINKS_FILE).read_bytes()).split("\0")[:-1])
    except OSError:
        return set()
