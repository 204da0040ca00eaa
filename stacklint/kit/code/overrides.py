"""The copies of its request that a wrapper makes."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

from stacklint.syntax.values import Value

if TYPE_CHECKING:
    from stacklint.kit.code.hooks import HookSyntax


def overrides_in(hook: HookSyntax) -> set[ast.AST]:
    """Each call of `override` on the request, or on what another of them gives."""
    found: list[ast.AST] = []
    made_from: dict[ast.AST, list[ast.AST]] = {}
    for value in hook.walk():
        match value.node:
            case ast.Call(func=ast.Attribute(value=original, attr="override")):
                for origin in value.at(original).origins():
                    calls = found if hook.stands_for(origin, "request") else made_from.setdefault(origin.node, [])
                    calls.append(value.node)
    for call in found:
        found += made_from.pop(call, [])
    return set(found)


def overridden(hook: HookSyntax, field: str) -> Iterator[Value]:
    for call in hook.walk():
        for keyword in call.node.keywords if isinstance(call.node, ast.Call) and hook.is_override(call) else ():
            if keyword.arg == field:
                yield call.at(keyword.value)
            elif keyword.arg is None:
                yield from (entry.value for entry in call.at(keyword.value).entries(hook.body) if entry.key == field)
