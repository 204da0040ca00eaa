"""The copies of its request that a wrapper makes."""

import ast

from .syntax import HookSyntax
from .values import Value

MAX_CHAIN = 8


def is_override(hook: HookSyntax, value: Value, depth: int = MAX_CHAIN) -> bool:
    """It is a call of `override` on the request, or on such a copy of it."""
    match value.node:
        case ast.Call(func=ast.Attribute(value=original, attr="override")) if depth:
            origins = value.at(original).origins()
            return any(hook.stands_for(each, "request") or is_override(hook, each, depth - 1) for each in origins)
    return False
