"""The jumps that a state hook asks for."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from stacklint.syntax.values import Value

if TYPE_CHECKING:
    from stacklint.kit.code.hooks import HookSyntax


_LANGGRAPH_NODES = {"END": "__end__", "START": "__start__"}


@dataclass(frozen=True)
class Jump:
    target: object
    """None if it is computed."""
    written: Value
    """The value under `jump_to`."""
    origin: Value


def jumps_of(hook: HookSyntax) -> Iterator[Jump]:
    entries = [] if hook.hook.is_wrapper else hook.returned_entries()
    for value in dict.fromkeys(entry.value for entry in entries if entry.key == "jump_to"):
        if known := _seen_value(hook, value):
            yield Jump(known, value, value)
            continue
        for origin in value.certain_origins():
            if not isinstance(origin.node, ast.Constant):
                yield Jump(_seen_value(hook, origin) or _library_value(origin), value, origin)
            elif origin.node.value:
                yield Jump(origin.node.value, value, origin)


def _seen_value(hook: HookSyntax, value: Value) -> str | None:
    """What the worker saw in a closure variable or an attribute of the middleware."""
    name = value.node.arg if isinstance(value.node, ast.arg) else ast.unparse(value.node)
    return hook.hook.jumps.variables.get(name)


def _library_value(origin: Value) -> str | None:
    dotted = origin.library_name() or ""
    return _LANGGRAPH_NODES.get(dotted.rpartition(".")[2]) if dotted.startswith("langgraph.") else None
