"""Finds where an agent's own hooks, tools and graph nodes write a state key."""

import ast
from collections.abc import Iterator

from stacklint.kit.code.hooks import hooks_of
from stacklint.kit.code.tools import code_behind
from stacklint.snapshot import Agent, Place, Snapshot
from stacklint.syntax.values import Body, Value

_CARRIERS = ("Command", "dict", "update", "cast")
"""Library calls through which a dict can still reach the state."""


def write_of(key: str, agent: Agent, snapshot: Snapshot) -> Place | None:
    values = (body.at(node) for body in _writers(agent, snapshot) for node in body.nodes)
    keys = (written for value in values for written in _keys_set_by(value))
    return next((written.place() for written in keys if key in _names(written) and not _is_dropped(written)), None)


def _writers(agent: Agent, snapshot: Snapshot) -> Iterator[Body]:
    for layer in agent.middleware:
        for hook in hooks_of(layer, snapshot):
            yield from hook.body.with_helpers
    for node in agent.delegation.nodes if agent.delegation else ():
        yield from code_behind(node, snapshot)
    for tool in agent.tools.values():
        code = code_behind(tool.definition, snapshot) if tool.definition else []
        # A tool's own return value is text for the model. Only a `Command` reaches the state.
        if any(body.at(node).called() == "Command" for body in code for node in body.nodes):
            yield from code


def _keys_set_by(value: Value) -> list[Value]:
    match value.node:
        case ast.Dict(keys=keys):
            return [value.at(key) for key in keys if key]
        case ast.Subscript(slice=key, ctx=ast.Store()):
            return [value.at(key)]
        case ast.Call(keywords=keywords) if value.called() in ("dict", "update"):
            return [value.at(keyword) for keyword in keywords]
    return []


def _names(key: Value) -> list[str]:
    return [key.node.arg or ""] if isinstance(key.node, ast.keyword) else key.strings()


def _is_dropped(key: Value) -> bool:
    """Its dict is only handed to a log, a serializer or the like."""
    calls = (key.at(above) for above in key.ancestors() if isinstance(above, ast.Call))
    return any(
        call.called() not in _CARRIERS and (isinstance(call.parent, ast.Expr) or not call.callee()) for call in calls
    )
