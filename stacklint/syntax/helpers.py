"""The user's functions that a function runs, to any depth.

The paths through a project's calls are too many to list. So each call is followed once, and again only where it brings
something that a rule could tell apart: an argument of another origin, or another `try` around it.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

from stacklint.syntax.catching import attempts_around

if TYPE_CHECKING:
    from stacklint.syntax.values import Body, Value


def with_helpers(function: Body) -> list[Body]:
    """Callers come before the functions that they call."""
    followed: list[tuple[Body, ast.AST | None]] = [(function, None)]
    seen: set[object] = set()
    for body, outer in followed:
        for call in (body.at(node) for node in body.nodes if isinstance(node, ast.Call)):
            if callee := call.callee():
                attempt = next(attempts_around(call), outer)
                traits = {(call.node, attempt), *((call.node, *each) for each in _argument_sources(callee))}
                if not traits <= seen:
                    seen |= traits
                    followed.append((callee, attempt))
    return [body for body, _ in followed]


def _argument_sources(callee: Body) -> Iterator[tuple[str, ast.AST]]:
    for name, argument in (callee.arguments or {}).items():
        yield from ((name, origin.node) for origin in argument.unfolded(_owner))


def _owner(origin: Value) -> list[Value]:
    return [origin.at(origin.node.value)] if isinstance(origin.node, ast.Attribute | ast.Subscript) else []
