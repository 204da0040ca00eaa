"""Following a value forwards, to where it is used."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

from stacklint.syntax.scopes import FunctionNode, bound_name, last_name

if TYPE_CHECKING:
    from stacklint.syntax.values import Value

MAX_HOPS = 4
_LOG_CALLS = ("print", "pprint", "debug", "info", "warning", "error", "exception", "critical", "log")


def variable_of(statement: ast.AST | None) -> ast.Name | None:
    match statement:
        case ast.Assign(targets=[ast.Name() as name]) | ast.AnnAssign(target=ast.Name() as name):
            return name
    return None


def uses_of(binding: Value) -> Iterator[Value]:
    """The reads that may see this assignment. A nested function may run at any time, so all of its reads count."""
    name = bound_name(binding.node)
    for node in binding.body.nodes if name else ():
        if isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Load):
            if binding in binding.body.bindings_of(node):
                yield binding.at(node)
        elif isinstance(node, FunctionNode):
            yield from (binding.at(inner) for inner in ast.walk(node) if getattr(inner, "id", None) == name)
        elif isinstance(node, ast.Nonlocal | ast.Global) and name in node.names:
            yield binding.at(node)


def ends_in_a_log(value: Value, hops: int) -> bool:
    if any(isinstance(above, ast.Call) and last_name(above) in _LOG_CALLS for above in value.ancestors()):
        return True
    name = variable_of(next((above for above in value.ancestors() if isinstance(above, ast.stmt)), None))
    if name is None or not hops:
        return False
    uses = list(uses_of(value.at(name)))
    return bool(uses) and all(ends_in_a_log(use, hops - 1) for use in uses)
