"""Following a value forwards, to where it is used."""

import ast
from collections.abc import Iterator

from stacklint.kit.code.hooks import is_logged
from stacklint.syntax.scopes import FunctionNode
from stacklint.syntax.values import Value

_MAX_HOPS = 4


def variable_of(statement: ast.AST | None) -> ast.Name | None:
    match statement:
        case ast.Assign(targets=[ast.Name() as name]) | ast.AnnAssign(target=ast.Name() as name):
            return name
    return None


def uses_of(binding: Value, name: str) -> Iterator[Value]:
    """The reads that may see this assignment. A nested function may run at any time, so all of its reads count."""
    for node in binding.body.nodes:
        if isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Load):
            if binding in binding.body.bindings_of(node):
                yield binding.at(node)
        elif isinstance(node, FunctionNode):
            yield from (binding.at(inner) for inner in ast.walk(node) if getattr(inner, "id", None) == name)
        elif isinstance(node, ast.Nonlocal | ast.Global) and name in node.names:
            yield binding.at(node)


def ends_in_a_log(value: Value, hops: int = _MAX_HOPS) -> bool:
    """It is logged, or goes into a variable that serves for nothing else."""
    if is_logged(value):
        return True
    name = variable_of(next((above for above in value.ancestors() if isinstance(above, ast.stmt)), None))
    if name is None or not hops:
        return False
    uses = list(uses_of(value.at(name), name.id))
    return bool(uses) and all(ends_in_a_log(use, hops - 1) for use in uses)
