"""Python's scopes: which nodes belong to one, and where its names are bound."""

import ast
from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from stacklint.snapshot import Function, Site, Source

AnyFunction = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
ScopeNode = AnyFunction | ast.ClassDef | ast.Module
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
LOOPS = (ast.For, ast.AsyncFor, ast.While)

_Scope = TypeVar("_Scope", bound=ast.AST)
_Cached = TypeVar("_Cached")


def per_scope(function: Callable[[_Scope], _Cached]) -> Callable[[_Scope], _Cached]:
    """Keeps each result for as long as its tree lives, so that memory does not grow with the number of files."""
    results: WeakKeyDictionary[_Scope, _Cached] = WeakKeyDictionary()

    @wraps(function)
    def cached(scope: _Scope) -> _Cached:
        if scope not in results:
            results[scope] = function(scope)
        return results[scope]

    return cached


def all_statements(top: ast.AST) -> list[ast.AST]:
    """What `ast.walk` gives, without the expressions, which are most of a tree."""
    found = [top]
    for node in found:
        for name in ("body", "handlers", "orelse", "finalbody", "cases"):
            found += block if type(block := getattr(node, name, None)) is list else ()
    return found


@per_scope
def own_nodes(scope: ScopeNode) -> tuple[ast.AST, ...]:
    """The nodes of a scope's body in source order. A nested function or class is listed, but not its inside."""
    pending: list[ast.AST] = [scope.body] if isinstance(scope, ast.Lambda) else list(reversed(scope.body))
    nodes = []
    while pending:
        nodes.append(node := pending.pop())
        if not isinstance(node, ScopeNode):
            pending += reversed(list(ast.iter_child_nodes(node)))
    return tuple(nodes)


@per_scope
def bindings_in(scope: ScopeNode) -> Mapping[str, list[ast.AST]]:
    """The nodes that bind each name of a scope: parameters, targets, definitions and imports."""
    parameters = ast.iter_child_nodes(scope.args) if isinstance(scope, AnyFunction) else ()
    private = {
        inner for node in own_nodes(scope) if isinstance(node, ast.comprehension) for inner in ast.walk(node.target)
    }
    bindings: dict[str, list[ast.AST]] = {}
    for node in (*parameters, *own_nodes(scope)):
        if node not in private and (name := bound_name(node)):
            bindings.setdefault(name, []).append(node)
    return bindings


@per_scope
def rebinders_in(scope: ScopeNode) -> Mapping[str, list[AnyFunction]]:
    """The functions inside a scope that declare each of its names `global` or `nonlocal`."""
    kind = ast.Global if isinstance(scope, ast.Module) else ast.Nonlocal
    rebinders: dict[str, list[AnyFunction]] = {}
    for function in all_statements(scope):
        if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
            for name in (name for node in function.body if isinstance(node, kind) for name in node.names):
                rebinders.setdefault(name, []).append(function)
    return rebinders


@per_scope
def spellings_in(tree: ast.Module) -> Mapping[str, list[ast.AST]]:
    spellings: dict[str, list[ast.AST]] = {}
    for node in ast.walk(tree):
        if name := _spelling(node):
            spellings.setdefault(name, []).append(node)
    return spellings


def _spelling(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name) | ast.Constant(value=str() as name):
            return name
        case ast.keyword():
            return node.arg
    return bound_name(node)


def bound_name(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
            return name
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.ExceptHandler() | ast.MatchAs():
            return node.name
        case ast.alias(name=name, asname=alias):
            return alias or name.partition(".")[0]
    return None


def parameter_names(function: AnyFunction) -> set[str]:
    return {each.arg for each in ast.walk(function.args) if isinstance(each, ast.arg)}


def ancestors(source: Source, node: ast.AST) -> Iterator[ast.AST]:
    while node in source.parents:
        node = source.parents[node]
        yield node


def scope_of(source: Source, node: ast.AST) -> ScopeNode:
    """A decorator, a default and a base class belong to the scope around their definition."""
    inner = node
    for above in ancestors(source, node):
        if isinstance(above, ast.Module):
            return above
        if isinstance(above, ScopeNode) and (
            isinstance(node, ast.arg) or isinstance(inner, ast.stmt) or inner is above.body
        ):
            return above
        inner = above
    assert isinstance(node, ast.Module)
    return node


def class_member(owner: ast.ClassDef, name: str) -> ast.AST | None:
    """A method or an assignment in the class body, or else an assignment to `self.name`."""
    for statements, spelling in ((owner.body, name), (ast.walk(owner), f"self.{name}")):
        for statement in statements:
            if spelling in _defined_by(statement):
                return statement
    return None


def _defined_by(statement: ast.AST) -> list[str]:
    match statement:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return [name]
        case ast.Assign(targets=targets):
            return [ast.unparse(each) for target in targets for each in getattr(target, "elts", [target])]
        case ast.AnnAssign(target=target):
            return [ast.unparse(target)]
    return []


def comprehension_binding(source: Source, name: ast.Name) -> ast.AST | None:
    """The target of the comprehension around `name` that binds it."""
    for above in ancestors(source, name):
        if isinstance(above, Comprehension):
            targets = (inner for clause in above.generators for inner in ast.walk(clause.target))
            if binding := next((target for target in targets if bound_name(target) == name.id), None):
                return binding
    return None


def assigned_value(source: Source, target: ast.AST) -> ast.expr | None:
    """What a plain assignment gives to a target. None for a loop variable, an augmented assignment and the like."""
    match parent := source.parents.get(target):
        case ast.Assign(value=value) | ast.AnnAssign(value=value) | ast.NamedExpr(value=value):
            return value
        case ast.Tuple(elts=targets):
            values = assigned_value(source, parent)
            if isinstance(values, ast.Tuple) and len(values.elts) == len(targets):
                return next(value for each, value in zip(targets, values.elts, strict=True) if each is target)
    return None


def find_function(sources: Mapping[str, Source], function: Function) -> tuple[Source, AnyFunction] | None:
    site = function.definition.sites[0]
    source = sources.get(site.path)
    found = _functions(source.tree).get((function.name, site.line), []) if source and source.tree else []
    # Only a column tells two lambdas on one line apart.
    found = [each for each in found if site.column in (None, each.col_offset)]
    return (source, found[0]) if source and len(found) == 1 else None


def executing(source: Source, site: Site) -> ast.AST | None:
    """What a frame was executing. A call over several lines matches only by its end."""
    ending = _by_end(source.tree).get((site.end_line, site.end_column), []) if source.tree else []
    exact = [node for node in ending if source.site_of(node) == site]
    return next(iter(exact or [node for node in reversed(ending) if isinstance(node, ast.Call)]), None)


@per_scope
def _by_end(tree: ast.Module) -> Mapping[tuple[int | None, int | None], list[ast.AST]]:
    ends: dict[tuple[int | None, int | None], list[ast.AST]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.expr | ast.Import | ast.ImportFrom | ast.Raise):
            ends.setdefault((node.end_lineno, node.end_col_offset), []).append(node)
    return ends


@per_scope
def _functions(tree: ast.Module) -> Mapping[tuple[str, int], list[AnyFunction]]:
    """The functions by name and first line, which for a decorated function is its first decorator's."""
    functions: dict[tuple[str, int], list[AnyFunction]] = {}
    for node in ast.walk(tree):
        if isinstance(node, AnyFunction):
            first = min(inner.lineno for inner in (node, *getattr(node, "decorator_list", ())))
            functions.setdefault((getattr(node, "name", "<lambda>"), first), []).append(node)
    return functions


def imported_name(source: Source, alias: ast.alias) -> str:
    """The absolute dotted name of what an import binds."""
    statement = source.parents[alias]
    if not isinstance(statement, ast.ImportFrom):
        return alias.name if alias.asname else alias.name.partition(".")[0]
    package = source.module.split(".") + (["__init__"] if source.path.endswith("__init__.py") else [])
    above = package[: -statement.level] if statement.level else []
    return ".".join([*above, *filter(None, [statement.module]), alias.name])


def first_name(node: ast.AST) -> str:
    """The `a` of `a.b[c].d()`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return getattr(node, "id", "")


def last_name(node: ast.AST) -> str:
    """The `c` of `a.b.c`, or of a call of it."""
    named = node.func if isinstance(node, ast.Call) else node
    return named.id if isinstance(named, ast.Name) else named.attr if isinstance(named, ast.Attribute) else ""
