"""What decides the tools of a server that is started as a program, beside its command line."""

import ast
import contextlib
import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stacklint import secrets
from stacklint.worker.load.outside import is_literal
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.state import current


def given_variables(server: Any) -> dict[str, str]:
    """Not those that are merely passed on."""
    return {name: value for name, value in sorted((server.env or {}).items()) if os.environ.copy().get(name) != value}


def literal_settings(server: Any) -> list[str]:
    """The settings that the project's code spells out, and so are the same on every machine."""
    given = given_variables(server).items()
    return [f"{name}={value}" for name, value in given if not secrets.names_secret(name) and is_literal(value)]


def own_code(server: Any) -> list[str]:
    """The text of the project's files that the command names, and of those that they import."""
    folder = Path(server.cwd or ".").absolute()
    pending = [folder / word for word in (server.command, *server.args)]
    for flag, name in itertools.pairwise(server.args):
        pending += [*_files_of(folder, name), *_files_of(folder, f"{name}.__main__")] if flag == "-m" else []
    texts: dict[Path, str] = {}
    folders = {folder: None} | {file.parent: None for file in pending if _is_own(file)}
    while pending:
        if (file := pending.pop(0)) not in texts and _is_own(file):
            texts[file] = file.read_text("utf-8-sig", "replace")
            pending += _imported_by(file, texts[file], list(folders))
    return list(texts.values())


def _is_own(file: Path) -> bool:
    is_inside = Path(os.path.normpath(file)).is_relative_to(current.job.settings_folder)
    is_code = file.suffix in (".py", ".js", ".mjs", ".ts")
    return is_code and is_inside and frames.is_user_file(str(file)) and os.path.isfile(file)  # noqa: PTH113


def _imported_by(file: Path, text: str, folders: list[Path]) -> Iterator[Path]:
    with contextlib.suppress(SyntaxError, ValueError, IndexError):
        for node in ast.walk(ast.parse(text if file.suffix == ".py" else "")):
            if isinstance(node, ast.Import):
                yield from (each for alias in node.names for top in folders for each in _files_of(top, alias.name))
            elif isinstance(node, ast.ImportFrom):
                tops = [file.parents[node.level - 1]] if node.level else folders
                names = [f"{node.module or ''}.{alias.name}" for alias in node.names]
                yield from (each for name in names for top in tops for each in _files_of(top, name))


def _files_of(folder: Path, module: str) -> Iterator[Path]:
    for part in filter(None, module.split(".")):
        folder /= part
        yield from (folder / "__init__.py", folder.parent / f"{part}.py")
