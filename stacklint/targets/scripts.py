"""The commands in `[project.scripts]` that lead to an agent, and so give its factory the real arguments."""

import ast
import contextlib
from collections.abc import Collection
from pathlib import Path

from stacklint.settings import table_of_another_tool
from stacklint.syntax.builders import FunctionNode
from stacklint.syntax.files import UnreadableSource, read_source
from stacklint.targets.langgraph_config import module_file
from stacklint.targets.unrun import imported_sources

MAX_SCRIPTS = 2


def scripts_reaching(builders: Collection[Path], folder: Path) -> dict[Path, str]:
    """By file, the function of each command whose imports lead to one of these files, and that is not in one."""
    roots, found = (folder, folder / "src"), dict[Path, str]()
    for module, _, name in (entry.replace(" ", "").partition(":") for entry in _entries(folder)):
        file = module_file(module, roots)
        if file and file not in (*builders, *found) and _defines(file, name):
            imported = imported_sources(str(file), module, list(map(str, roots)), {})
            found |= {file: name} if any(Path(each.path) in builders for each in imported) else {}
    return dict(list(found.items())[:MAX_SCRIPTS])


def _entries(folder: Path) -> list[str]:
    return [each for each in table_of_another_tool(folder, "project", "scripts").values() if isinstance(each, str)]


def _defines(file: Path, name: str) -> bool:
    """Whether it is a function. An object, such as Typer's, wants a subcommand."""
    with contextlib.suppress(UnreadableSource):
        tree: ast.Module | None = read_source(str(file)).tree
        return any(isinstance(each, FunctionNode) and each.name == name for each in (tree.body if tree else ()))
    return False
