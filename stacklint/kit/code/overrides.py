"""The copies of its request that a wrapper makes."""

import ast
from collections.abc import Iterator

from stacklint.kit.code.hooks import HookSyntax
from stacklint.kit.code.updates import entries_of
from stacklint.syntax.values import Value

MAX_CHAIN = 8


def is_override(hook: HookSyntax, value: Value, depth: int = MAX_CHAIN) -> bool:
    """It is a call of `override` on the request, or on such a copy of it."""
    match value.node:
        case ast.Call(func=ast.Attribute(value=original, attr="override")) if depth:
            origins = value.at(original).origins()
            return any(hook.stands_for(each, "request") or is_override(hook, each, depth - 1) for each in origins)
    return False


def overridden(hook: HookSyntax, field: str) -> Iterator[Value]:
    """Each value that the hook gives to one field of a copy of its request."""
    for call in hook.walk():
        for keyword in call.node.keywords if isinstance(call.node, ast.Call) and is_override(hook, call) else ():
            if keyword.arg == field:
                yield call.at(keyword.value)
            elif keyword.arg is None:
                yield from (entry.value for entry in entries_of(hook, call.at(keyword.value)) if entry.key == field)
