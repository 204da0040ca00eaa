"""The user's code behind a hook: its functions and classes, the helpers that they call, and the values that they read.

The digest is the same for code that differs only in comments, formatting, annotations and the names of its locals.
Values are no part of it. They are taken live, wherever they were made, and come in the order of their first use.
"""

import ast
import functools
import hashlib
import inspect
import sys
from collections.abc import Iterator
from pathlib import Path
from types import FunctionType, MethodType, ModuleType
from typing import Any

from stacklint.worker.runtime.frames import definition_of, is_user_file
from stacklint.worker.source.functions import closure_of, is_users, members_of, module_at, syntax_of, wrappers_of

MAX_PIECES = 300
_UNWRITTEN = ("ctx", "kind", "type_comment", "annotation", "returns", "level")
"""Fields that change nothing in what the code does."""
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_BINDING_FIELDS = ("id", "arg", "name", "rest")

_Scope = dict[str, ast.AST | None]
"""For each local, the function that binds it. None for a closure variable."""


class HookCode:
    def __init__(self, *subjects: Any) -> None:
        self.values: dict[str, Any] = {}
        """What the code reads from its closure and from modules, by the expression that it uses."""
        self.words: set[str] = set()
        """Each name, attribute and text in it."""
        self.texts: dict[tuple[str, Path], None] = {}
        """Each text, with the folder of its file, since it may name a file that the code reads."""
        self.is_whole = True
        self.pieces: dict[ast.AST, _Piece] = {}
        for subject in subjects:
            self._add(subject)

    @property
    def digest(self) -> str:
        pieces = self.pieces.values()
        keywords = {keyword for piece in pieces for keyword in piece.keywords}
        # The name of a parameter counts where a call uses it.
        shapes = [(each.shape, [item for item in each.parameters.items() if item[0] in keywords]) for each in pieces]
        return hashlib.sha256(ascii(shapes).encode()).hexdigest()[:12] if shapes else ""

    @property
    def stops_calls(self) -> bool:
        return any(map(stops, self.pieces))

    def _add(self, subject: Any) -> None:
        if issubclass(type(subject), type):
            for base in filter(definition_of, subject.__mro__):
                self._add_class(base)
            return
        for function in wrappers_of(subject.__func__ if type(subject) is MethodType else subject):
            if type(function) is FunctionType and definition_of(function):
                node = syntax_of(function.__code__)
                self._add_piece(node, function.__code__.co_filename, function.__globals__, closure_of(function))
                self._add_defaults(function, node)

    def _add_class(self, kind: type) -> None:
        path = sys.modules[kind.__module__].__file__ or ""
        methods = [member for member in vars(kind).values() if type(member) is FunctionType and definition_of(member)]
        closure = {name: value for method in methods for name, value in closure_of(method).items()}
        lines = {method.__code__.co_firstlineno for method in methods}
        namesakes = _classes(path).get(kind.__name__, [])
        holding = (node for node in namesakes if any(node.lineno <= line <= (node.end_lineno or 0) for line in lines))
        if written := next(holding, namesakes[0] if namesakes else None):
            closure.pop("__class__", None)
            self._add_piece(written, path, vars(sys.modules[kind.__module__]), closure)
            for method in methods:
                self._add_defaults(method, syntax_of(method.__code__))

    def _add_piece(self, node: ast.AST | None, path: str, namespace: dict[str, Any], closure: dict[str, Any]) -> None:
        if node is None or (node not in self.pieces and len(self.pieces) >= MAX_PIECES):
            self.is_whole = False
            return
        is_new = node not in self.pieces
        piece = self.pieces[node] = _piece(node, frozenset(closure))
        self.words |= piece.words
        self.texts |= dict.fromkeys((text, Path(path).parent) for text in piece.texts)
        for name, *attributes in piece.reads:
            if name in closure and (is_new or not is_code(closure[name])):  # One function may have many closures.
                self._read(name, closure[name], attributes)
            elif is_new and name in piece.imports:
                self._read_imported(name, piece.imports[name], attributes, namespace)
            elif is_new and name in namespace and not name.startswith("__"):
                self._read(name, namespace[name], attributes)

    def _add_defaults(self, function: FunctionType, node: Any) -> None:
        if node is None:
            return
        positional = [*node.args.posonlyargs, *node.args.args]
        live = dict(zip(reversed(positional), reversed(function.__defaults__ or ()), strict=False))
        written = dict(zip(reversed(positional), reversed(node.args.defaults), strict=False))
        written |= zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)
        live |= {each: (function.__kwdefaults__ or {}).get(each.arg) for each in node.args.kwonlyargs}
        for parameter, value in live.items():
            is_known = any(value is each for each in self.values.values())
            if isinstance(written.get(parameter), ast.Name | ast.Attribute | ast.Subscript) and not is_known:
                self._read(parameter.arg, value, [])

    def _read(self, label: str, value: Any, attributes: list[str]) -> None:
        """Of `settings.limit` only that attribute, and not all the settings."""
        for attribute in attributes:
            if not is_users(value) or attribute not in (members := data_of(value)):
                break
            label, value = f"{label}.{attribute}", members[attribute]
        if is_code(value) and type(value) is not MethodType:
            self._add(value)
        elif not issubclass(type(value), ModuleType) or is_users(value):
            while self.values.setdefault(label, value) is not value:  # Two modules may use one name.
                label += "'"

    def _read_imported(
        self, name: str, origin: tuple[int, str, str], attributes: list[str], namespace: dict[str, Any]
    ) -> None:
        """A module that the hook imports when it runs may not be loaded yet. Then all its source counts."""
        level, module, member = origin
        package = str(namespace.get("__package__") or "").rsplit(".", max(level - 1, 0))[0] if level else ""
        parts = [part for part in (*package.split("."), *module.split("."), member, *attributes) if part]
        for length in range(len(parts), 0, -1):
            if loaded := sys.modules.get(".".join(parts[:length])):
                if is_users(loaded):
                    self._read(parts[length - 1] if length < len(parts) else name, loaded, parts[length:])
                return
            stems = (Path(folder, *parts[:length]) for folder in sys.path if is_user_file(f"{folder}/"))
            files = (file for stem in stems for file in (stem.with_suffix(".py"), stem / "__init__.py"))
            if file := next((str(file) for file in files if file.is_file()), None):
                self._add_piece(module_at(file), file, {}, {})
                return


class _Piece:
    """One function, class or module, read once."""

    def __init__(self, node: ast.AST, closure: frozenset[str]) -> None:
        self.reads: dict[tuple[str, ...], None] = {}
        """Each name that is no local, with the attributes that follow it."""
        self.imports: dict[str, tuple[int, str, str]] = {}
        """The level, the module and the member behind each name that it imports."""
        self.words: set[str] = set()
        self.texts: dict[str, None] = {}
        self.keywords: set[tuple[str, str]] = set()
        """The function and the parameter, for each keyword argument. `parameters` has the same keys."""
        self.parameters: dict[tuple[str, str], int] = {}
        self._numbers: dict[tuple[ast.AST | None, str], int] = {}
        scope: _Scope = dict.fromkeys(closure)
        is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        self.shape = self._shape(node, scope | ({node.name: None} if is_function else {}))  # type: ignore[attr-defined]

    def _shape(self, node: Any, scope: _Scope) -> object:
        """Not `ast.dump`, which differs between releases of Python."""
        if isinstance(node, list):
            return [self._shape(each, scope) for each in node]
        if isinstance(node, ast.JoinedStr):  # Python 3.12 leaves empty parts in some.
            return [self._shape(each, scope) for each in node.values if getattr(each, "value", None) != ""]
        if not isinstance(node, ast.AST):
            return node
        self._note(node, scope)
        if chain := _chain(node):
            return self._name(chain[0], scope), chain[1:]
        if isinstance(node, _FUNCTIONS):
            return self._function(node, scope)
        fields = [
            (name, self._name(value, scope) if _binds(node, name) else self._shape(value, scope))
            for name, value in fields_of(node)
        ]
        return type(node).__name__, fields

    def _function(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, scope: _Scope) -> object:
        name, inner = getattr(node, "name", ""), scope | dict.fromkeys(_locals_of(node), node)
        outer = [self._shape(each, scope) for each in (node.args.defaults, node.args.kw_defaults)]
        outer += [self._name(name, scope), self._shape(getattr(node, "decorator_list", []), scope)]
        parameters = [
            (kind, self._shape(value, inner)) for kind, value in fields_of(node.args) if "default" not in kind
        ]
        for each in (*node.args.args, *node.args.kwonlyargs):
            self.parameters[name, each.arg] = self._numbers[node, each.arg]
        return type(node).__name__, outer, parameters, self._shape(dict(fields_of(node)).get("body"), inner)

    def _name(self, name: str, scope: _Scope) -> object:
        return self._numbers.setdefault((scope[name], name), len(self._numbers)) if name in scope else name

    def _note(self, node: ast.AST, scope: _Scope) -> None:
        if (chain := _chain(node)) and not isinstance(getattr(node, "ctx", None), ast.Store):
            self.words.update(chain if scope.get(chain[0]) is None else chain[1:])
            self.reads |= {} if scope.get(chain[0]) else {chain: None}
        match node:
            case ast.Attribute(attr=word, ctx=ast.Load()):
                self.words.add(word)
            case ast.AugAssign(target=target) if changed := _chain(target):
                self.words.update(changed[1:])
            case ast.Constant(value=str(text)):
                self.words.add(text)
                self.texts[text] = None
            case ast.Call(func=ast.Name(id=called) | ast.Attribute(attr=called), keywords=keywords):
                self.keywords |= {(called, each.arg) for each in keywords if each.arg}
            case ast.ImportFrom(module=module, names=aliases, level=level):
                self.imports |= {each.asname or each.name: (level, module or "", each.name) for each in aliases}
            case ast.Import(names=aliases):
                tops = ((each, each.name.partition(".")[0]) for each in aliases)
                self.imports |= {each.asname or top: (0, each.name if each.asname else top, "") for each, top in tops}


_piece = functools.cache(_Piece)


@functools.cache
def _classes(path: str) -> dict[str, list[ast.ClassDef]]:
    found: dict[str, list[ast.ClassDef]] = {}
    for node in ast.walk(module_at(path)):
        if isinstance(node, ast.ClassDef):
            found.setdefault(node.name, []).append(node)
    return found


def _chain(node: ast.AST) -> tuple[str, ...]:
    """`a.b.c` as its three names. Empty for any other expression."""
    if isinstance(node, ast.Attribute):
        return (*start, node.attr) if (start := _chain(node.value)) else ()
    return (node.id,) if isinstance(node, ast.Name) else ()


def _binds(node: ast.AST, field: str) -> bool:
    return field in _BINDING_FIELDS and not isinstance(node, ast.keyword | ast.alias)


def _locals_of(function: ast.AST) -> set[str]:
    """Without what it imports, which is read like a global."""
    bound, outer, pending = set[str](), set[str](), list(ast.iter_child_nodes(function))
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Global | ast.Nonlocal):
            outer.update(node.names)
        elif not isinstance(getattr(node, "ctx", None), ast.Load):
            bound.update(value for name, value in fields_of(node) if _binds(node, name) and isinstance(value, str))
        pending += () if isinstance(node, (*_FUNCTIONS, ast.ClassDef)) else ast.iter_child_nodes(node)
    return bound - outer


def data_of(value: Any) -> dict[str, Any]:
    """The attributes of a module, or of a class or an object of the user's without its methods. No code is run."""
    if issubclass(type(value), ModuleType):
        return dict(vars(value))
    is_class = issubclass(type(value), type)
    bases = filter(definition_of, reversed((value if is_class else type(value)).__mro__))
    shared = {name: each for base in bases for name, each in vars(base).items() if not hasattr(type(each), "__get__")}
    found = shared if is_class else shared | members_of(value)
    return {name: each for name, each in found.items() if not name.startswith("__")}


def is_code(value: Any) -> bool:
    kind = type(value)  # Not `isinstance`, which would wake a lazy proxy.
    is_routine = kind in (FunctionType, MethodType) or (kind.__module__ == "builtins" and inspect.isroutine(value))
    return is_routine or issubclass(kind, type) or hasattr(kind, "cache_info")


def fields_of(node: ast.AST) -> Iterator[tuple[str, Any]]:
    for name, value in ast.iter_fields(node):
        kept = [each for each in value if not _is_docstring(each)] if isinstance(value, list) else value
        if name not in _UNWRITTEN and kept is not None and kept != []:
            yield name, kept


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def stops(node: ast.AST) -> bool:
    """What an `except` does is about a call that has run."""
    match node:
        case ast.ExceptHandler():
            return False
        case ast.Raise() | ast.Constant(value="jump_to"):
            return True
        case ast.Call(func=ast.Name(id="interrupt" | "ToolMessage") | ast.Attribute(attr="interrupt")):
            return True
    return any(map(stops, ast.iter_child_nodes(node)))
