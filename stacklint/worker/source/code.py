"""The syntax behind a running frame."""

import ast
import contextlib
import functools
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from stacklint.snapshot import Place, Site, Source
from stacklint.syntax.builders import FunctionNode
from stacklint.syntax.files import UnreadableSource, read_source
from stacklint.worker.runtime import frames

_sources: dict[str, Source] = {}
_namespaces: dict[str, dict[str, Any]] = {}


@dataclass(frozen=True)
class Code:
    source: Source = field(compare=False)
    node: ast.AST

    def at(self, node: ast.AST) -> "Code":
        return Code(self.source, node)

    def holds(self, site: Site) -> bool:
        return site.path == self.source.path and covers(self.node, site)

    def steps_up(self) -> Iterator[tuple[ast.AST, ast.AST]]:
        """Each node from this one upwards, with its parent."""
        node = self.node
        while (above := self.source.parents.get(node)) is not None:
            yield node, above
            node = above

    @property
    def scopes(self) -> list[FunctionNode | ast.Module]:
        """The functions around it, innermost first, and then the module."""
        return [above for _, above in self.steps_up() if isinstance(above, FunctionNode | ast.Module)]

    @property
    def scope(self) -> ast.AST:
        return next(iter(self.scopes), self.node)

    @property
    def owner(self) -> ast.ClassDef | None:
        return next((above for _, above in self.steps_up() if isinstance(above, ast.ClassDef)), None)

    @property
    def statement(self) -> ast.stmt:
        """The innermost one."""
        return next(node for node, _ in self.steps_up() if isinstance(node, ast.stmt))

    @property
    def top_statement(self) -> ast.stmt:
        statement = next(inner for inner, above in self.steps_up() if isinstance(above, ast.Module))
        assert isinstance(statement, ast.stmt)
        return statement

    @property
    def site(self) -> Site:
        return self.source.site_of(self.node)

    @property
    def place(self) -> Place:
        return Place("call", (self.site,))

    @property
    def quoted(self) -> str:
        """Without any arguments, which may hold a secret."""
        node = self.node.value if isinstance(self.node, ast.Await | ast.NamedExpr) else self.node
        while isinstance(node, ast.Call) and not isinstance(node.func, ast.Name):
            node = node.func.value if isinstance(node.func, ast.Attribute) and _has_call(node.func) else node.func
        text = (
            f"{ast.unparse(node.func)}(...)"
            if isinstance(node, ast.Call)
            else ast.unparse(node).lstrip("(").partition("(")[0]
        )
        return text.partition("\n")[0].removesuffix(")" if isinstance(node, ast.Tuple) else "")


def use_source(source: Source) -> None:
    """One tree for each file, so that its nodes can be compared."""
    _sources[source.path] = source


def source_of(path: str) -> Source | None:
    if path not in _sources and frames.is_user_file(path):
        with contextlib.suppress(UnreadableSource):
            use_source(read_source(path))
    return source if (source := _sources.get(path)) and source.tree else None


def users_namespaces() -> list[dict[str, Any]]:
    """Of the modules that are imported by now."""
    return _users_namespaces(len(sys.modules))


@functools.lru_cache(maxsize=1)
def _users_namespaces(_count: int) -> list[dict[str, Any]]:
    every = (vars(module) for module in list(sys.modules.values()) if type(module) is ModuleType)
    return [each for each in every if type(file := each.get("__file__")) is str and frames.is_user_file(file)]


def imported_sources(word: str) -> list[Source]:
    """Of the user's modules that hold a word."""
    files = (each["__file__"] for each in users_namespaces())
    return [source for file in files if _holds_word(file, word) and (source := source_of(file))]


@functools.cache
def _holds_word(file: str, word: str) -> bool:
    with contextlib.suppress(OSError):
        return word.encode() in Path(file).read_bytes()
    return True


def namespace_of(source: Source) -> dict[str, Any]:
    """Empty if the file is not imported."""
    if not _namespaces.get(source.path):
        every = (vars(module) for module in list(sys.modules.values()) if type(module) is ModuleType)
        _namespaces[source.path] = next((names for names in every if names.get("__file__") == source.path), {})
    return _namespaces[source.path]


def at_frame(frame: FrameType) -> Code | None:
    return at_site(frames.site_at(frame.f_code, frame.f_lasti))


@functools.cache
def at_site(site: Site) -> Code | None:
    """The smallest piece of syntax around an instruction."""
    source = source_of(site.path)
    if source is None or source.tree is None:
        return None
    node: ast.AST = source.tree
    while inner := next((child for child in _positioned_children(node) if covers(child, site)), None):
        node = inner
    return None if node is source.tree else Code(source, node)


def expression_at(site: Site) -> ast.expr | None:
    code = at_site(site)
    return code.node if code and isinstance(code.node, ast.expr) and code.site == site else None


def statement_at(site: Site) -> ast.stmt | None:
    """The innermost one."""
    code = at_site(site)
    return next((node for node, _ in code.steps_up() if isinstance(node, ast.stmt)), None) if code else None


def covers(node: ast.AST, site: Site) -> bool:
    start, end = (site.line, site.column or 0), (site.end_line or site.line, site.end_column or 0)
    first = (first_line(node), 0 if getattr(node, "decorator_list", None) else getattr(node, "col_offset", 0))
    return first <= start and end <= (getattr(node, "end_lineno", 0), getattr(node, "end_col_offset", 0))


def first_line(node: ast.AST) -> int:
    """The line of the node's first decorator, as a code object has it. 0 for a module."""
    return min(getattr(each, "lineno", 0) for each in (node, *getattr(node, "decorator_list", ())))


def _positioned_children(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        yield from [child] if hasattr(child, "lineno") else _positioned_children(child)


def _has_call(node: ast.AST) -> bool:
    return any(isinstance(inner, ast.Call) for inner in ast.walk(node))


def site_of(node: ast.expr | ast.stmt, path: str) -> Site:
    return Site(path, node.lineno, node.end_lineno, node.col_offset, node.end_col_offset)
