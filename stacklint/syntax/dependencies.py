"""Everything in the project that a value is made from. It errs towards too much."""

from __future__ import annotations

import ast
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from stacklint.syntax.candidates import passed_as, stored_in
from stacklint.syntax.scopes import ScopeNode, per_scope
from stacklint.syntax.steps import class_around, function_behind

if TYPE_CHECKING:
    from stacklint.syntax.values import Value

_ADDING = ("add", "append", "extend", "insert", "update", "setdefault")


def dependencies_of(values: Iterable[Value], into_definitions: bool) -> Iterator[Value]:
    """The nearest first. A node comes once for each call of its function."""
    seen = set()
    pending = deque(values)
    while pending:
        step = pending.popleft()
        if step.identity not in seen:
            seen.add(step.identity)
            yield step
            pending += _inside(step) if into_definitions else ()
            pending += () if isinstance(step.node, ScopeNode) else _behind(step)


def _behind(step: Value) -> Iterator[Value]:
    yield from step.earlier()
    match step.node:
        case ast.arg(arg=name):
            if step.body.caller is None:
                yield from passed_as(step.body, name)
            elif name not in (step.body.arguments or ()) and name not in ("self", "cls"):
                yield from map(step.body.caller.at, ast.iter_child_nodes(step.body.caller.node))
            return
        case ast.Name(ctx=ast.Store()) as name if isinstance(step.parent, ast.AugAssign):
            yield from (*step.body.bindings_of(name), step.at(step.parent.value))
        case ast.Name(ctx=ast.Store()) if not step.earlier():
            yield from _source_of_target(step)
        case ast.Attribute():
            yield from stored_in(step)
        case ast.Call() if callee := step.callee():
            yield from callee.returned
    if isinstance(step.node, ast.Name | ast.Attribute):
        yield from _added_to(step)
    yield from (step.at(part) for part in ast.iter_child_nodes(step.node) if not isinstance(part, ast.expr_context))


def _source_of_target(target: Value) -> list[Value]:
    """What a loop, a `with` or an unpacking takes it from."""
    for above in target.ancestors():
        for field in ("iter", "context_expr", "value"):
            if not isinstance(above, ast.Starred) and (source := getattr(above, field, None)):
                return [target.at(source)]
    return []


def _inside(step: Value) -> list[Value]:
    """The code of a function or a class that is only named, and may be called by whoever gets it."""
    if isinstance(step.node, ScopeNode) and not isinstance(step.node, ast.Module):
        body = step.body.project.body(step.source, step.node)
        return list(map(body.at, body.nodes))
    method, _ = function_behind(step) if isinstance(step.node, ast.Attribute) else (None, 0)
    return [method.at(method.node)] if method else []


def _added_to(variable: Value) -> Iterator[Value]:
    """What is put into it, as by `tools.append(x)`, `graph.add_node(x)`, `table[key] = x` or `wire(graph)`."""
    source = variable.source
    for owner, addition in _additions(source.tree).get(ast.unparse(variable.node), ()) if source.tree else ():
        other = variable.body.project.value_of(source, owner)
        if other.body.node is variable.body.node:
            yield variable.at(addition)
        elif _home(other) is _home(variable):
            yield other.at(addition)


def _home(variable: Value) -> ast.AST | None:
    """The scope that a variable belongs to, or the class of `self.name`."""
    if isinstance(variable.node, ast.Name):
        return next((binding.body.node for binding in variable.body.bindings_of(variable.node)), variable.body.node)
    return class_around(variable)


@per_scope
def _additions(tree: ast.Module) -> Mapping[str, list[tuple[ast.expr, ast.AST]]]:
    additions: dict[str, list[tuple[ast.expr, ast.AST]]] = {}
    for node in ast.walk(tree):
        owners: list[ast.expr] = []
        match node:
            case ast.Call(func=ast.Attribute(value=owner, attr=method)) if method.partition("_")[0] in _ADDING:
                while isinstance(owner, ast.Call) and isinstance(owner.func, ast.Attribute):
                    owner = owner.func.value
                owners = [owner]
            case ast.Assign(targets=[ast.Subscript(value=owner)]):
                owners = [owner]
            case ast.Expr(value=ast.Call(func=ast.Name(id=name), args=[owner, *_])) if name != "print":
                owners = [owner] if isinstance(owner, ast.Name | ast.Attribute) else []
        for owner in owners:
            additions.setdefault(ast.unparse(owner), []).append((owner, node))
    return additions
