"""The project's own files behind an import, for the few questions that one file cannot answer."""

import ast
import contextlib
from collections.abc import Iterator
from pathlib import Path

from stacklint.snapshot import Source


def texts_behind(alias: ast.alias, source: Source) -> Iterator[str]:
    """The text of the module that an import names, if a folder above the file has it. For a package, of each file."""
    dotted = f"{getattr(source.parents[alias], 'module', None) or ''}.{alias.name}".strip(".")
    modules = (each for each in (dotted, dotted.rpartition(".")[0]) if each and "*" not in each)
    paths = (folder.joinpath(*module.split(".")) for module in modules for folder in Path(source.path).parents)
    found = ([*path.parent.glob(f"{path.name}.py"), *path.glob("*.py")] for path in paths)
    for file in next(filter(None, found), []):
        with contextlib.suppress(OSError):
            yield file.read_text("utf-8", "replace")
