"""The copies of its request that a wrapper makes."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

from stacklint.syntax.values import Value

if TYPE_CHECKING:
    from stacklint.kit.code.hooks import HookSyntax


MAX_CHAIN = 8


def is_override(hook: HookSyntax, value: Value, depth: int = MAX_CHAIN) -> bool:
    match value.node:
        case ast.Call(func=ast.Attribute(value=original, attr="override")) if depth:
            origins = value.at(original).origins()
            return any(hook.stands_for(each, "request") or is_override(hook, each, depth - 1) for each in origins)
    return False


def overridden(hook: HookSyntax, field: str) -> Iterator[Value]:
    for call in hook.walk():
        for keyword in call.node.keywords if isinstance(call.node, ast.Call) and is_override(hook, call) else ():
            if keyword.arg == field:
                yield call.at(keyword.value)
            elif keyword.arg is None:
                yield from (entry.value for entry in call.at(keyword.value).entries(hook.body) if entry.key == field)
