"""The values that are left to fill in the file that `stacklint init` writes."""

import ast
from pathlib import PurePath

from stacklint.snapshot import Source

DRIVER_FILE = "stacklint_agents.py"


def is_driver(path: str) -> bool:
    return PurePath(path).name == DRIVER_FILE


def blank_name(node: ast.AST) -> str | None:
    """The name in `name=...` of a call, or in the assignment `name = ...`."""
    value = getattr(node, "value", None)
    match node if isinstance(value, ast.Constant) and value.value is ... else None:
        case ast.keyword(arg=name) | ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return None


def blanks_in(source: Source) -> list[tuple[int, str]]:
    """The line and the name of each."""
    return sorted((getattr(node, "lineno", 0), name) for node in source.nodes if (name := blank_name(node)))
