"""The project's files, also those that nothing has imported."""

import functools
import os
from pathlib import Path

from stacklint.snapshot import Source
from stacklint.worker.runtime.state import current
from stacklint.worker.source.code import source_of

MAX_SEARCHED_FILES = 5000


_NOT_SEARCHED = ("node_modules", "site-packages", "__pycache__", "test", "tests", "venv", "env")


def python_files(root: str) -> list[Path]:
    files: list[Path] = []
    for folder, inner, names in os.walk(root):
        inner[:] = sorted(name for name in inner if name not in _NOT_SEARCHED and not name.startswith("."))
        files += [Path(folder, name) for name in sorted(names) if name.endswith(".py") and not name.startswith("test")]
        if len(files) > MAX_SEARCHED_FILES:
            break
    return [file for file in files if os.access(file, os.R_OK)]


@functools.cache
def files_mentioning(name: str) -> list[Source]:
    mentioning = (file for file in python_files(current.job.root) if name.encode() in file.read_bytes())
    return [source for file in mentioning if (source := source_of(str(file)))]
