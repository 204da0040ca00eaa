"""Choosing the Python that builds the agents."""

import os
import shutil
import sys
from pathlib import Path

from stacklint.errors import StacklintError


def choose_python(requested: str | None, near: Path, base: Path) -> str:
    """`--python` (relative to `base`), else `VIRTUAL_ENV`, else the nearest `.venv`, else the fallback."""
    if requested:
        path = base / Path(requested).expanduser()
        found = _python_in(path) or (path if path.is_file() else shutil.which(requested))
        if not found:
            raise StacklintError(f"there is no Python interpreter at `{requested}`")
        # Not resolved: a virtual environment's `python` is a link, and following it leaves the environment.
        return str(Path(found).absolute())
    environments = [Path(active)] if (active := os.environ.get("VIRTUAL_ENV")) else []
    environments += [folder / ".venv" for folder in (near, *near.parents)]
    fallback = os.environ.get("STACKLINT_FALLBACK_PYTHON") or sys.executable
    return str(next(filter(None, map(_python_in, environments)), fallback))


def _python_in(environment: Path) -> Path | None:
    candidates = (environment / "bin" / "python", environment / "Scripts" / "python.exe", environment / "python.exe")
    return next((python for python in candidates if python.is_file()), None)
