"""The statements that give a name its value or change it, also in the loaded module that it is imported from."""

import ast
import functools
import importlib.util
import inspect
import sys
from collections import defaultdict
from collections.abc import Iterator
from types import UnionType

from stacklint.snapshot import Source
from stacklint.syntax.builders import FunctionNode
from stacklint.syntax.scopes import all_statements
from stacklint.worker.source.code import Code, namespace_of, source_of

ADDING_ONE = ("append", "insert", "add")
_CHANGING = (*ADDING_ONE, "extend", "update", "setdefault", "remove", "pop")
_BUILDING = ("add_node", "add_edge", "add_conditional_edges", "add_sequence", "set_entry_point")


def statements_in(scope: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(scope):
        if not isinstance(child, ast.expr):
            yield child
            if not isinstance(child, FunctionNode | ast.ClassDef):
                yield from statements_in(child)


@functools.cache
def writers_in(scope: ast.AST) -> dict[str, list[ast.AST]]:
    """The statements of a scope that bind or change each name, and each `self.name`."""
    found: dict[str, list[ast.AST]] = defaultdict(list)
    for statement in statements_in(scope):
        for name in _written_names(statement):
            found[name].append(statement)
    return dict(found)


def _written_names(statement: ast.AST) -> list[str]:
    match statement:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return [name]
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            return [alias.asname or alias.name for alias in aliases]
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=target, attr=method))) if method in _CHANGING:
            targets = [target]
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=target, attr=method))) if method in _BUILDING:
            while isinstance(target, ast.Call) and isinstance(target.func, ast.Attribute):
                target = target.func.value
            targets = [target]
        case ast.With(items=items) | ast.AsyncWith(items=items):
            targets = [item.optional_vars for item in items if item.optional_vars]
        case _:
            targets = getattr(statement, "targets", None) or list(filter(None, [getattr(statement, "target", None)]))
    return [name for target in targets for name in _roots(target)]


def _roots(target: ast.AST) -> list[str]:
    match target:
        case ast.Tuple(elts=items) | ast.List(elts=items):
            return [name for item in items for name in _roots(item)]
        case ast.Attribute(value=owner, attr=name) if is_self(owner):
            return [f"self.{name}"]
        case ast.Attribute(value=inner) | ast.Subscript(value=inner) | ast.Starred(value=inner):
            return _roots(inner)
    return [target.id] if isinstance(target, ast.Name) else []


@functools.cache
def handing_on(scope: ast.AST) -> dict[str, list[ast.AST]]:
    """The statements of a scope that give each name's value, or an entry of it, to a variable or to a bare call."""
    found: dict[str, list[ast.AST]] = defaultdict(list)
    for statement in statements_in(scope):
        match statement:
            case ast.Assign(value=ast.Name(id=name) | ast.Subscript(value=ast.Name(id=name))):
                found[name].append(statement)
            case ast.Expr(value=ast.Call() as call) | ast.Expr(value=ast.Await(value=ast.Call() as call)):
                for each in (*call.args, *(keyword.value for keyword in call.keywords)):
                    found[getattr(each, "id", "")].append(statement)
    return dict(found)


def is_change(statement: ast.AST) -> bool:
    """Whether the statement changes a value without binding its name."""
    targets = getattr(statement, "targets", [])
    return isinstance(statement, ast.Expr) or any(isinstance(each, ast.Subscript | ast.Attribute) for each in targets)


@functools.cache
def members_of(owner: ast.AST) -> dict[str, list[ast.AST]]:
    found = {name: list(statements) for name, statements in writers_in(owner).items()}
    for method in (each for each in statements_in(owner) if isinstance(each, FunctionNode)):
        for name, statements in writers_in(method).items():
            if name.startswith("self."):
                found.setdefault(name.removeprefix("self."), []).extend(statements)
    return found


@functools.cache
def class_members(module: ast.AST) -> dict[str, list[ast.AST]]:
    """`members_of` all its classes together."""
    found: dict[str, list[ast.AST]] = defaultdict(list)
    for owner in (node for node in all_statements(module) if isinstance(node, ast.ClassDef)):
        for name, statements in members_of(owner).items():
            found[name] += statements
    return found


@functools.cache
def rebinders_of(module: ast.AST) -> dict[str, list[ast.AST]]:
    found: dict[str, list[ast.AST]] = defaultdict(list)
    for function in (node for node in all_statements(module) if isinstance(node, FunctionNode)):
        for name in _outer_names(function):
            found[name] += [function] if name in writers_in(function) else []
    return found


def is_global(scope: ast.AST, name: str) -> bool:
    return name in _outer_names(scope)


@functools.cache
def _outer_names(scope: ast.AST) -> set[str]:
    return {name for each in statements_in(scope) if isinstance(each, ast.Global | ast.Nonlocal) for name in each.names}


@functools.cache
def is_self(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and node.id in ("self", "cls")


def is_property(decorator: ast.expr) -> bool:
    return ast.unparse(decorator).endswith("property")


def function_called(code: Code, call: ast.Call) -> Code | None:
    """The user's function behind a call."""
    match call.func:
        case ast.Attribute(value=owner, attr=name) if is_self(owner) and code.owner:
            return _definition_among(code, members_of(code.owner).get(name, []), name)
        case ast.Attribute(value=owner, attr=name) if (module := module_named(code, owner)) and module.tree:
            return _definition_among(Code(module, module.tree), writers_in(module.tree).get(name, []), name)
        case ast.Attribute(value=ast.Call(func=ast.Name(id=kind)), attr=name):
            found = _definition_of(code, kind, ast.ClassDef)
            # Only then does the class itself show where each of its attributes comes from.
            if found and not getattr(found.node, "bases", ()) and "__init__" in (members := members_of(found.node)):
                return _definition_among(found, members.get(name, []), name)
        case ast.Name(id=name):
            return _definition_of(code, name, FunctionNode)
    return None


def _definition_of(code: Code, name: str, kind: type | UnionType) -> Code | None:
    bindings = next(filter(None, (writers_in(scope).get(name) for scope in code.scopes)), [])
    return _definition_among(code, bindings, name, kind)


def _definition_among(
    code: Code, bindings: list[ast.AST], name: str, kind: type | UnionType = FunctionNode, hops: int = 5
) -> Code | None:
    for binding in bindings:
        if isinstance(binding, kind):
            return code.at(binding)
        if hops and isinstance(binding, ast.ImportFrom) and (origin := origin_of_import(code, binding, name)):
            there, original = origin
            return _definition_among(there, writers_in(there.scope).get(original, []), original, kind, hops - 1)
    return None


def origin_of_import(code: Code, statement: ast.ImportFrom, name: str) -> tuple[Code, str] | None:
    """A piece of the user's module that a name is imported from, and the name there."""
    try:
        written = "." * statement.level + (statement.module or "")
        module = sys.modules.get(importlib.util.resolve_name(written, namespace_of(code.source).get("__package__")))
    except ImportError:
        return None
    source = source_of(getattr(module, "__file__", None) or "")
    original = next((alias.name for alias in statement.names if (alias.asname or alias.name) == name), name)
    return (Code(source, source.tree.body[0]), original) if source and source.tree and source.tree.body else None


def module_named(code: Code, node: ast.AST) -> Source | None:
    value = namespace_of(code.source).get(node.id) if isinstance(node, ast.Name) else None
    return source_of(getattr(value, "__file__", None) or "") if inspect.ismodule(value) else None
