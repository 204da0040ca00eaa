"""Python's scopes: which nodes belong to one, and where its names are bound."""

import ast
from collections.abc import Iterator, Mapping
from functools import lru_cache

from stacklint.snapshot import Function, Source

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
ScopeNode = FunctionNode | ast.ClassDef | ast.Module
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp

CACHED_SCOPES = 512


@lru_cache(maxsize=CACHED_SCOPES)
def own_nodes(scope: ScopeNode) -> tuple[ast.AST, ...]:
    """The nodes of a scope's body in source order. A nested function or class is listed, but not its inside."""
    pending: list[ast.AST] = [scope.body] if isinstance(scope, ast.Lambda) else list(reversed(scope.body))
    nodes = []
    while pending:
        nodes.append(node := pending.pop())
        if not isinstance(node, ScopeNode):
            pending += reversed(list(ast.iter_child_nodes(node)))
    return tuple(nodes)


@lru_cache(maxsize=CACHED_SCOPES)
def bindings_in(scope: ScopeNode) -> Mapping[str, list[ast.AST]]:
    """The nodes that bind each name of a scope: parameters, targets, definitions and imports."""
    parameters = ast.iter_child_nodes(scope.args) if isinstance(scope, FunctionNode) else ()
    private = {
        inner for node in own_nodes(scope) if isinstance(node, ast.comprehension) for inner in ast.walk(node.target)
    }
    bindings: dict[str, list[ast.AST]] = {}
    for node in (*parameters, *own_nodes(scope)):
        if node not in private and (name := bound_name(node)):
            bindings.setdefault(name, []).append(node)
    return bindings


@lru_cache(maxsize=CACHED_SCOPES)
def rebinders_in(scope: ScopeNode) -> Mapping[str, list[FunctionNode]]:
    """The functions inside a scope that declare each of its names `global` or `nonlocal`."""
    kind = ast.Global if isinstance(scope, ast.Module) else ast.Nonlocal
    rebinders: dict[str, list[FunctionNode]] = {}
    for function in ast.walk(scope):
        if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
            for name in (name for node in function.body if isinstance(node, kind) for name in node.names):
                rebinders.setdefault(name, []).append(function)
    return rebinders


def bound_name(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
            return name
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.ExceptHandler() | ast.MatchAs():
            return node.name
        case ast.alias(name=name, asname=alias):
            return alias or name.partition(".")[0]
    return None


def ancestors(source: Source, node: ast.AST) -> Iterator[ast.AST]:
    while node in source.parents:
        node = source.parents[node]
        yield node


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


def find_function(sources: Mapping[str, Source], function: Function) -> tuple[Source, FunctionNode] | None:
    site = function.definition.sites[0]
    source = sources.get(site.path)
    found = _functions(source.tree).get((function.name, site.line), []) if source and source.tree else []
    # Two lambdas on one line cannot be told apart.
    return (source, found[0]) if source and len(found) == 1 else None


@lru_cache(maxsize=32)
def _functions(tree: ast.Module) -> Mapping[tuple[str, int], list[FunctionNode]]:
    """By name and first line, which for a decorated function is its first decorator's."""
    functions: dict[tuple[str, int], list[FunctionNode]] = {}
    for node in ast.walk(tree):
        if isinstance(node, FunctionNode):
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


def last_name(node: ast.AST) -> str:
    """The `c` of `a.b.c`, or of a call of it."""
    named = node.func if isinstance(node, ast.Call) else node
    return named.id if isinstance(named, ast.Name) else named.attr if isinstance(named, ast.Attribute) else ""
