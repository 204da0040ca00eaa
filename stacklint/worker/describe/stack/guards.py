"""The middleware that watches an agent's tool calls, and the tools that each singles out."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from types import FunctionType
from typing import Any

from stacklint.snapshot.safety import Guard
from stacklint.worker.describe.stack.hooks import user_function
from stacklint.worker.describe.stack.options import describe_options
from stacklint.worker.library.classes import is_a
from stacklint.worker.runtime.conversions import tool_name
from stacklint.worker.runtime.frames import definition_of
from stacklint.worker.source.functions import codes_in, values_named_by
from stacklint.worker.spy.tree import LiveAgent


def guards(agent: LiveAgent) -> Iterator[Guard]:
    for layer in agent.middleware:
        if is_a(layer, "PIIMiddleware"):
            if getattr(layer, "apply_to_tool_results", False):
                yield Guard(str(layer.name), "pii", pii_type=str(layer.pii_type))
        elif is_a(layer, "ToolCallLimitMiddleware"):
            limited = getattr(layer, "tool_name", None)
            yield Guard(str(layer.name), "limit", (str(limited),) if limited else ())
        elif is_a(layer, "AutoModeMiddleware") or is_a(layer, "OpenAIAutoModeMiddleware"):
            yield Guard(str(layer.name), "screen", describe_options(layer).tools or ())
        elif hooks := _written_tool_hooks(layer):
            named = set(_strings_used(layer, hooks)) & _tools_of_tree(agent)
            yield Guard(str(layer.name), "hook", tuple(sorted(named)))


def _written_tool_hooks(layer: Any) -> list[Any]:
    functions = (user_function(layer, hook)[0] for hook in ("wrap_tool_call", "awrap_tool_call"))
    return [function for function in functions if definition_of(function)]


def _tools_of_tree(agent: LiveAgent) -> set[str]:
    names = set()
    for member in agent.root.walk():
        passed = member.build.arguments.get("tools") if member.build else None
        supplied = (tool for layer in member.middleware for tool in getattr(layer, "tools", ()))
        names |= {tool_name(tool) for tool in (*(passed or ()), *supplied)}
    return names


def _strings_used(layer: Any, hooks: list[Any]) -> Iterator[str]:
    """The strings in some hooks, and in the helpers, constants and attributes that they use."""
    pending = deque(hooks)
    seen: dict[int, Any] = {}
    while pending:
        value = pending.popleft()
        if id(value) not in seen:
            seen[id(value)] = value
            if isinstance(value, str):
                yield value
            pending += _parts(value, layer)


def _parts(value: Any, layer: Any) -> Iterable[Any]:
    if isinstance(value, dict):
        return itertools.chain(value, value.values())
    if isinstance(value, list | tuple | set | frozenset):
        return value
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if is_a(value, "BaseTool"):
        return [value.name]
    if isinstance(value, FunctionType) and definition_of(value):
        constants = (each for code in codes_in(value.__code__) for each in code.co_consts)
        return [*constants, *(each for _, each in values_named_by(value, layer))]
    return ()
