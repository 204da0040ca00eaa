"""The files of a folder that a search takes."""

import os
import re
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import pathspec

from stacklint.targets.langgraph_config import FILE_NAME

_SKIPPED_FOLDERS = frozenset({"__pycache__", "node_modules", "site-packages", "test", "tests"})
_TEST_FILE = re.compile(r"test_.*|.*_test\.py|conftest\.py")

_GitIgnores = list[tuple[Path, pathspec.GitIgnoreSpec]]


def project_files(folder: Path, entering: Callable[[Path], None] = lambda _: None) -> Iterator[Path]:
    """Scripts, notebooks and `langgraph.json` files, except tests, environments and what git ignores."""
    repository = next((above for above in (folder, *folder.parents) if (above / ".git").exists()), folder)
    inherited = [
        entry for above in reversed(folder.parents) if above.is_relative_to(repository) for entry in _ignores(above)
    ]
    # A folder that was named is inspected even if git ignores all of it.
    yield from _walk(folder, [] if _is_ignored(folder, "/", inherited) else inherited, entering)


def _walk(folder: Path, inherited: _GitIgnores, entering: Callable[[Path], None]) -> Iterator[Path]:
    entering(folder)
    ignores = [*inherited, *_ignores(folder)]
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return
    for entry in entries:
        path = folder / entry.name
        if entry.name.startswith("."):
            continue
        if entry.is_dir(follow_symlinks=False):
            if entry.name not in _SKIPPED_FOLDERS and not _is_installed(path) and not _is_ignored(path, "/", ignores):
                yield from _walk(path, ignores, entering)
        elif _may_hold_agents(path) and entry.is_file() and not _is_ignored(path, "", ignores):
            yield path


def _is_installed(folder: Path) -> bool:
    """An environment, or the copy of the project that `pip install .` leaves in `build/lib`."""
    marks = [folder / "pyvenv.cfg", folder / "conda-meta"]
    if folder.parent.name == "build" and folder.name.partition(".")[0] == "lib":
        marks += [folder.parents[1] / name for name in ("pyproject.toml", "setup.py")]
    return any(map(os.path.exists, marks))


def _may_hold_agents(path: Path) -> bool:
    return (path.suffix in (".py", ".ipynb") or path.name == FILE_NAME) and not _TEST_FILE.fullmatch(path.name)


def _ignores(folder: Path) -> _GitIgnores:
    """As in git, a line that is no pattern matches nothing, and nor does a file that cannot be read."""
    file = folder / ".gitignore"
    try:
        lines = file.read_text("utf-8-sig", "replace").split("\n") if file.is_file() else []
    except OSError:
        return []
    with warnings.catch_warnings(action="ignore"):  # `re` warns of sets such as `[[a]`.
        return [(folder, pathspec.GitIgnoreSpec.from_lines(filter(_is_pattern, lines)))] if lines else []


def _is_pattern(line: str) -> bool:
    try:
        pathspec.GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True


def _is_ignored(path: Path, suffix: str, ignores: _GitIgnores) -> bool:
    verdicts = (spec.check_file(path.relative_to(base).as_posix() + suffix).include for base, spec in reversed(ignores))
    return next((verdict for verdict in verdicts if verdict is not None), False)
