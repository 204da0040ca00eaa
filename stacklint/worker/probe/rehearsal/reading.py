"""The source of the user's live functions, and which expressions in it decide what."""

import ast
import functools
import inspect
import linecache
from collections.abc import Iterable, Iterator
from types import CodeType
from typing import Any

from stacklint.snapshot import Site
from stacklint.worker.load.made_up.code import source_of

Written = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


@functools.cache
def module_at(path: str) -> ast.Module:
    if (source := source_of(path)) and source.tree:
        return source.tree
    try:
        return ast.parse("".join(linecache.getlines(path)))
    except (SyntaxError, ValueError):
        return ast.Module([], [])


def syntax_of(code: CodeType) -> Written | None:
    found = _functions(code.co_filename).get((code.co_name, code.co_firstlineno), [])
    if len(found) > 1:  # Lambdas on one line. The innermost that holds all of the code is meant.
        starts = [(line, column) for line, _, column, end in code.co_positions() if line and column and end]
        found = [each for each in found if starts and all(_is_in(start, each) for start in starts)]
    return found[-1] if found else None


def _is_in(start: tuple[int, int], function: Written) -> bool:
    body = function.body if isinstance(function, ast.Lambda) else function
    return (body.lineno, body.col_offset) <= start < (body.end_lineno or 0, body.end_col_offset or 0)


@functools.cache
def _functions(path: str) -> dict[tuple[str, int], list[Written]]:
    """By name and first line, which for Python is that of the first decorator."""
    found: dict[tuple[str, int], list[Written]] = {}
    for node in (node for node in ast.walk(module_at(path)) if isinstance(node, Written)):
        first = [*getattr(node, "decorator_list", ()), node][0]
        found.setdefault((getattr(node, "name", "<lambda>"), first.lineno), []).append(node)
    return found


def site_of(node: ast.expr | ast.stmt, path: str) -> Site:
    return Site(path, node.lineno, node.end_lineno, node.col_offset, node.end_col_offset)


def expression_at(site: Site) -> ast.expr | None:
    nodes = (node for node in ast.walk(module_at(site.path)) if isinstance(node, ast.expr))
    return next((node for node in nodes if site_of(node, site.path) == site), None)


def statement_at(site: Site) -> ast.stmt | None:
    """The innermost one."""
    start = (site.line, site.column or 0)
    around = [
        node
        for node in ast.walk(module_at(site.path))
        if isinstance(node, ast.stmt)
        and (node.lineno, node.col_offset) <= start < (node.end_lineno or 0, node.end_col_offset or 0)
    ]
    return around[-1] if around else None


def names_in(nodes: Iterable[ast.AST]) -> set[str]:
    return {part.id for node in nodes for part in ast.walk(node) if isinstance(part, ast.Name)}


def bindings(function: ast.AST) -> Iterator[tuple[set[str], ast.expr]]:
    """Each value that is put into a variable, with the names of the variables."""
    for node in ast.walk(function):
        match node:
            case ast.Assign(targets=[ast.Tuple(elts=left)], value=ast.Tuple(elts=right)) if len(left) == len(right):
                yield from ((names_in([target]), value) for target, value in zip(left, right, strict=True))
            case ast.Assign(targets=targets, value=value):
                yield names_in(targets), value
            case ast.AugAssign(target=target, value=value) | ast.NamedExpr(target=target, value=value):
                yield names_in([target]), value
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                yield names_in([target]), value
            case ast.For(target=target, iter=value) | ast.AsyncFor(target=target, iter=value):
                yield names_in([target]), value
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id=name))) as call):
                yield {name}, call


def feeding(function: ast.AST, roots: Iterable[ast.AST]) -> list[ast.AST]:
    """The roots, and every value in the function that may flow into them."""
    found, bound = list(roots), list(bindings(function))
    own = {node.id for node in ast.walk(function) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    while True:
        wanted = names_in(found) & own
        more = [value for names, value in bound if names & wanted and value not in found]
        if not more:
            return found
        found += more


def conditions(node: ast.AST) -> list[ast.AST]:
    """What decides where this one statement or expression goes on."""
    match node:
        case ast.If(test=test) | ast.While(test=test) | ast.IfExp(test=test) | ast.Assert(test=test):
            return [test]
        case ast.For(iter=value) | ast.AsyncFor(iter=value) | ast.Match(subject=value):
            return [value]
        case ast.match_case(guard=ast.expr() as guard):
            return [guard]
        case ast.BoolOp(values=values):
            return list(values[:-1])
        case ast.Try(body=body) | ast.With(body=body):
            return list(body)
    return []


def keys_stored_in(nodes: Iterable[ast.AST]) -> Iterator[object]:
    for node in nodes:
        match node:
            case ast.Dict(keys=keys):
                yield from (getattr(key, "value", None) for key in keys)
            case ast.Subscript(slice=ast.Constant(value=key), ctx=ast.Store()) | ast.keyword(arg=key):
                yield key
            case ast.Call(func=ast.Attribute(attr="setdefault"), args=[ast.Constant(value=key), *_]):
                yield key


def wrappers_of(function: Any) -> list[Any]:
    """A function as it is called, and each that its decorators wrap."""
    found: list[Any] = []
    while function is not None and not any(function is each for each in found):
        found.append(function)
        function = inspect.getattr_static(function, "__wrapped__", None)
    return found
