"""What a list or a dict is put together from."""

import ast
from collections.abc import Iterable, Iterator

from stacklint.syntax.candidates import passed_as, stored_in
from stacklint.syntax.scopes import last_name
from stacklint.syntax.values import Value

_PASS_THROUGH = ("list", "tuple", "sorted", "dict", "run", "run_until_complete", "SubAgent", "RunnableConfig")


def ingredients(value: Value) -> list[Value]:
    """The origins of a value and of each item in it, also through `self` and through a function's callers."""
    found: dict[ast.AST, Value] = {}
    level = [value]
    while level:
        origins = [origin for each in level for origin in each.origins() if origin.node not in found]
        found |= {origin.node: origin for origin in origins}
        level = [part for origin in origins for part in _parts(origin)]
    return list(found.values())


def _parts(origin: Value) -> Iterator[Value]:
    match origin.node, origin.parent:
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items) | ast.Dict(values=items), _:
            yield from map(origin.at, items)
            yield from appended_to(origin, map(origin.at, origin.body.nodes))
        case ast.Starred(value=inner) | ast.Subscript(value=inner), _:
            yield origin.at(inner)
        case ast.BinOp(op=ast.Add() | ast.BitOr(), left=left, right=right), _:
            yield from (origin.at(left), origin.at(right))
        case ast.ListComp(elt=ast.Name(id=item), generators=[ast.comprehension(target=target, iter=items)]), _:
            yield from [origin.at(items)] if last_name(target) == item else ()
        case ast.Call(args=args, keywords=keywords), _ if origin.called() in _PASS_THROUGH:
            yield from map(origin.at, (*args, *(keyword.value for keyword in keywords)))
        case ast.Name() as target, ast.AugAssign(value=added):
            yield from (*origin.body.bindings_of(target), origin.at(added))
        case ast.Attribute(), _:
            yield from stored_in(origin)
        case ast.arg(arg=name), _ if not origin.body.caller:
            yield from passed_as(origin.body, name)


def appended_to(container: Value, code: Iterable[Value]) -> Iterator[Value]:
    """What some code puts into a list with `append` or `extend`."""
    for value in code:
        match value.node:
            case ast.Call(func=ast.Attribute(value=owner, attr="append" | "extend"), args=[added]):
                if any(origin.node is container.node for origin in value.at(owner).origins()):
                    yield value.at(added)
