"""The user's code behind a hook: its functions and classes, and the helpers and constants that they name."""

import ast
import hashlib
import inspect
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from stacklint.worker.runtime.frames import definition_of, is_user_file
from stacklint.worker.source.functions import closure_of, module_at, syntax_of, wrappers_of

MAX_PIECES = 300
_UNWRITTEN = ("ctx", "kind", "type_comment", "annotation", "returns", "level")
"""Fields that change nothing in what the code does."""


class HookCode:
    def __init__(self, *subjects: Any) -> None:
        self.pieces: dict[ast.AST, None] = {}
        self.values: dict[str, Any] = {}
        """Closure variables, and constants that are written as a literal."""
        for subject in subjects:
            self._add(subject)

    @property
    def digest(self) -> str:
        shapes = sorted(repr(_shape(piece)) for piece in self.pieces)
        return hashlib.sha256(ascii(shapes).encode()).hexdigest()[:12] if shapes else ""

    @property
    def stops_calls(self) -> bool:
        return any(_stops(piece) for piece in self.pieces)

    def _add(self, subject: Any) -> None:
        if isinstance(subject, type):
            for base in filter(definition_of, subject.__mro__):
                self._add_class(base)
            return
        for function in wrappers_of(getattr(subject, "__func__", subject)):
            if inspect.isfunction(function) and definition_of(function):
                self._add_piece(syntax_of(function.__code__), function.__globals__, closure_of(function))

    def _add_class(self, kind: type) -> None:
        namespace = vars(sys.modules[kind.__module__]) if kind.__module__ in sys.modules else {}
        place = definition_of(kind)
        nodes = ast.walk(module_at(place.sites[0].path)) if place and place.sites else ()
        written = next((node for node in nodes if isinstance(node, ast.ClassDef) and node.name == kind.__name__), None)
        methods = [member for member in vars(kind).values() if inspect.isfunction(member)]
        closure = {name: value for method in methods for name, value in closure_of(method).items()}
        self._add_piece(written, methods[0].__globals__ if methods else namespace, closure)

    def _add_piece(self, piece: ast.AST | None, namespace: dict[str, Any], closure: dict[str, Any]) -> None:
        if piece is None or piece in self.pieces or len(self.pieces) >= MAX_PIECES:
            return
        self.pieces[piece] = None
        own = {node.id for node in _running(piece) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        own |= {node.arg for node in ast.walk(piece) if isinstance(node, ast.arg)}
        for node in _running(piece):
            match node:
                case ast.Name(id=name) if name in closure and _is_code(closure[name]):
                    self._add(closure[name])
                case ast.Name(id=name) if name in closure:
                    self.values[name] = closure[name]
                case ast.Name(id=name) if name not in own:
                    self._add_global(name, namespace)
                case ast.Attribute(value=ast.Name(id=name), attr=member) if isinstance(namespace.get(name), ModuleType):
                    self._add_global(member, vars(namespace[name]))

    def _add_global(self, name: str, namespace: dict[str, Any]) -> None:
        """A constant is taken as it is written, since its value may come from the clock or the environment."""
        path = namespace.get("__file__")
        if name not in namespace or not isinstance(path, str) or not is_user_file(path):
            return
        if _is_code(namespace[name]):
            self._add(namespace[name])
            return
        for statement in module_at(path).body:
            match statement:
                case (
                    ast.Assign(targets=[ast.Name(id=bound)], value=value)
                    | ast.AnnAssign(target=ast.Name(id=bound), value=ast.expr() as value)
                ) if bound == name:
                    self._add_constant(name, value, namespace)
                case ast.ImportFrom(names=aliases):
                    for alias in (alias for alias in aliases if (alias.asname or alias.name) == name):
                        self._add_imported(alias.name, statement, namespace)

    def _add_constant(self, name: str, written: ast.expr, namespace: dict[str, Any]) -> None:
        match written:
            case ast.Call(func=ast.Name(id="frozenset" | "set" | "tuple"), args=[inner]):
                written = inner
        try:
            self.values[name] = ast.literal_eval(written)
        except (ValueError, TypeError):
            self._add_piece(written, namespace, {})

    def _add_imported(self, name: str, statement: ast.ImportFrom, namespace: dict[str, Any]) -> None:
        package = str(namespace.get("__package__") or "").rsplit(".", max(statement.level - 1, 0))[0]
        origin = ".".join(filter(None, (package if statement.level else "", statement.module)))
        if (module := sys.modules.get(origin)) and vars(module) is not namespace:
            self._add_global(name, vars(module))


def _is_code(value: Any) -> bool:
    return isinstance(value, type) or inspect.isroutine(value) or hasattr(type(value), "cache_info")


def _children(node: ast.AST) -> Iterator[tuple[str, Any]]:
    for name, value in ast.iter_fields(node):
        kept = [each for each in value if not _is_docstring(each)] if isinstance(value, list) else value
        if name not in _UNWRITTEN and kept is not None and kept != []:
            yield name, kept


def _running(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    for _, value in _children(node):
        for child in value if isinstance(value, list) else [value]:
            yield from _running(child) if isinstance(child, ast.AST) else ()


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _shape(node: Any) -> object:
    """Not `ast.dump`, which differs between releases of Python."""
    if isinstance(node, list):
        return [_shape(each) for each in node]
    if isinstance(node, ast.JoinedStr):  # Python 3.12 leaves empty parts in some.
        return [_shape(each) for each in node.values if getattr(each, "value", None) != ""]
    if isinstance(node, ast.AST):
        return type(node).__name__, [(name, _shape(value)) for name, value in _children(node)]
    return node


def _stops(node: ast.AST) -> bool:
    """What an `except` does is about a call that has run."""
    match node:
        case ast.ExceptHandler():
            return False
        case ast.Raise() | ast.Constant(value="jump_to"):
            return True
        case ast.Call(func=ast.Name(id="interrupt" | "ToolMessage") | ast.Attribute(attr="interrupt")):
            return True
    return any(map(_stops, ast.iter_child_nodes(node)))
