"""Which expressions of one function flow into which. Each answer errs towards "it may"."""

import ast
from collections.abc import Iterable, Iterator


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
