"""`check --cache`: results that hold for as long as nothing that they depend on has changed."""

import contextlib
from pathlib import Path

FOLDER_NAME = ".stacklint_cache"


def nearest_folder() -> Path | None:
    """The cache's folder at or above the working one. Every `check` asks this first, so it imports nothing more."""
    with contextlib.suppress(OSError):
        folders = (above / FOLDER_NAME for above in (Path.cwd(), *Path.cwd().parents))
        return next(filter(Path.is_dir, folders), None)
    return None
