"""A `...` that is left in `stacklint_agents.py` is made up, as an argument that nobody passes is."""

import ast
import builtins
import copy
import inspect
from collections.abc import Iterator
from typing import Any

from stacklint.snapshot import Assumption, Place, Problem, Site, Source
from stacklint.syntax.blanks import DRIVER_FILE, blank_name, is_driver
from stacklint.worker.load.made_up.arguments import made_up_argument
from stacklint.worker.load.made_up.assumptions import assumptions
from stacklint.worker.load.made_up.confinement import UNCONFINED, may_make_up
from stacklint.worker.runtime.state import EntryError

_FILL = "__stacklint_fill__"


def with_blanks_filled(source: Source, statements: list[ast.stmt]) -> list[ast.stmt]:
    """A copy in which each blank is a call of `_fill`, at the same position."""
    if not is_driver(source.path):
        return statements
    setattr(builtins, _FILL, _fill)
    module = copy.deepcopy(ast.Module(statements, []))
    for name, holder, callee in list(_blanks(module)):
        site = source.site_of(holder.value)
        position = site.path, site.line, site.end_line, site.column, site.end_column
        call = ast.parse(f"{_FILL}({name!r}, {position!r}, {callee})", mode="eval").body
        for node in ast.walk(call):
            ast.copy_location(node, holder.value)
        holder.value = call
    return module.body


def _blanks(module: ast.Module) -> Iterator[tuple[str, Any, str]]:
    """Each name, its keyword or assignment, and the code of its callee if that can be evaluated twice."""
    for parent in ast.walk(module):
        callee = ast.unparse(parent.func) if isinstance(parent, ast.Call) else ""
        is_plain = all(part.isidentifier() for part in callee.split("."))
        for node in ast.iter_child_nodes(parent):
            if name := blank_name(node):
                yield name, node, callee if is_plain else "None"


def _fill(name: str, position: tuple[Any, ...], callee: Any) -> Any:
    site = Site(*position)
    place = Place("exact", (site,))
    if not may_make_up():
        raise EntryError(Problem(f"`{name}` is still `...`, and {UNCONFINED}", "give it a value", place, "no-agent"))
    assumptions.is_midway = True
    assumptions.blanks[site] = assumptions.add(Assumption("argument", name, f"`...` in {DRIVER_FILE}", place))
    try:
        annotation = inspect.signature(callee).parameters[name].annotation
    except (TypeError, ValueError, NameError, KeyError):
        callee, annotation = None, Any
    return made_up_argument(callee, name, annotation, assumptions.blanks[site])
