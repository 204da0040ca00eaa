"""Following a value forwards, to where it is used."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from stacklint.syntax.scopes import AnyFunction, ScopeNode, bound_name, last_name, own_nodes, per_scope

if TYPE_CHECKING:
    from stacklint.syntax.values import Value

LOG_CALLS = ("print", "pprint", "debug", "info", "warning", "error", "exception", "critical", "log")


@dataclass
class _Mentions:
    """The mentions of one name in one scope, each with its position."""

    reads: list[tuple[int, ast.Name]] = field(default_factory=list)
    at_any_time: list[tuple[int, ast.AST]] = field(default_factory=list)
    by_binding: dict[ast.AST, list[tuple[int, ast.AST]]] = field(default_factory=dict)
    """The reads again. It is filled on first use."""


def variable_of(statement: ast.AST | None) -> ast.Name | None:
    match statement:
        case ast.Assign(targets=[ast.Name() as name]) | ast.AnnAssign(target=ast.Name() as name):
            return name
    return None


def uses_of(binding: Value) -> Iterator[Value]:
    """The reads that may see this assignment. A nested function may run at any time, so all of its reads count."""
    body, name = binding.body, bound_name(binding.node) or ""
    mentions = _mentions_in(body.node).get(name, _Mentions())
    if not mentions.by_binding:
        for index, read in mentions.reads:
            for seen in body.bindings_of(read):
                mentions.by_binding.setdefault(seen.node, []).append((index, read))
    found = sorted([*mentions.by_binding.get(binding.node, ()), *mentions.at_any_time], key=lambda each: each[0])
    return (binding.at(node) for _, node in found)


@per_scope
def _mentions_in(scope: ScopeNode) -> dict[str, _Mentions]:
    found: dict[str, _Mentions] = defaultdict(_Mentions)
    for index, node in enumerate(own_nodes(scope)):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            found[node.id].reads.append((index, node))
        elif isinstance(node, AnyFunction):
            for inner in ast.walk(node):
                if isinstance(inner, ast.Name):
                    found[inner.id].at_any_time.append((index, inner))
        elif isinstance(node, ast.Nonlocal | ast.Global):
            for name in node.names:
                found[name].at_any_time.append((index, node))
    return found


def ends_in_a_log(value: Value, *, through_variables: bool) -> bool:
    is_logged, seen, pending = False, set(), [value]
    while pending:
        use = pending.pop()
        if any(isinstance(above, ast.Call) and last_name(above) in LOG_CALLS for above in use.ancestors()):
            is_logged = True
            continue
        name = variable_of(next((above for above in use.ancestors() if isinstance(above, ast.stmt)), None))
        if name is None or not through_variables:
            return False
        if name not in seen:
            seen.add(name)
            if not (uses := list(uses_of(use.at(name)))):
                return False
            pending += uses
    return is_logged
