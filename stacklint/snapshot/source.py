"""The text of the user's files."""

import ast
import bisect
import warnings
from dataclasses import dataclass, field
from functools import cached_property
from weakref import WeakValueDictionary

from stacklint.snapshot.place import Place, Site
from stacklint.snapshot.problem import Problem


@dataclass(frozen=True)
class Cell:
    number: int
    """Counts every cell of the notebook from 1, Markdown too."""
    first_line: int


@dataclass(frozen=True)
class Source:
    """One file with `\\n` line ends. The code cells of a notebook are joined into one text."""

    path: str
    text: str
    module: str = ""
    cells: tuple[Cell, ...] = ()
    gaps: tuple[Problem, ...] = ()
    """The cells that are left out of the text, though they may matter."""

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _syntax(self) -> "_Syntax":
        return _syntaxes.setdefault((self.path, self.text), _Syntax(self.path, self.text))

    @cached_property
    def tree(self) -> ast.Module | None:
        """The syntax tree, or None if this Python cannot parse the text."""
        return self._syntax.tree

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return self._syntax.nodes

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return self._syntax.parents

    def site_of(self, node: ast.AST) -> Site:
        line, end_line, column, end_column = (
            getattr(node, name) for name in ("lineno", "end_lineno", "col_offset", "end_col_offset")
        )
        return Site(self.path, line, end_line, column, end_column)

    def place_of(self, node: ast.AST, label: str = "") -> Place:
        return Place("exact", (self.site_of(node),), label=label)

    def cell_at(self, line: int) -> Cell | None:
        index = bisect.bisect_right(self.cells, line, key=lambda cell: cell.first_line)
        return self.cells[index - 1] if index else None


@dataclass
class _Syntax:
    """The targets of a project load the same files, and share their trees."""

    path: str
    text: str

    @cached_property
    def tree(self) -> ast.Module | None:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(self.text, self.path)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.tree)) if self.tree else []

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}


_syntaxes: WeakValueDictionary[tuple[str, str], _Syntax] = WeakValueDictionary()


@dataclass(frozen=True)
class Callers:
    """The files that import a target's agents, and that the target did not load."""

    sources: dict[str, Source] = field(default_factory=dict)
    modules: dict[str, str] = field(default_factory=dict)
    """The path behind each dotted name that they import. Empty for a name that stands for several files."""
