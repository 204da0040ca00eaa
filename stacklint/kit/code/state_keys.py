"""Where an agent's hooks, nodes and tools read and write a key of its state."""

import ast
from collections.abc import Iterator

from stacklint.kit.code.hooks import user_hooks
from stacklint.kit.code.search import code_of
from stacklint.snapshot import Agent, Place, Snapshot
from stacklint.syntax.values import Body, Value

_CARRIERS = ("Command", "dict", "update", "cast")
"""Library calls through which a dict can still reach the state."""


def reads_of(key: str, agent: Agent, snapshot: Snapshot) -> Iterator[Value]:
    """Each `state[key]`, `state.get(key)` and `state.key`."""
    nodes = list(node_bodies(agent, snapshot))
    tools = (body for tool in agent.tools.values() for body in code_of(tool.definition, snapshot))
    inputs = {_first_parameter(body) for body in nodes}
    for body in (*nodes, *(hook.body for hook in user_hooks(agent, snapshot)), *tools):
        for value in body.walk():
            if (owner := read_from(value, key)) and any(_is_state(each, inputs) for each in owner.origins()):
                yield value


def read_from(value: Value, key: str) -> Value | None:
    """The object of which this node reads the key."""
    match value.node:
        case (
            ast.Subscript(value=owner, slice=name, ctx=ast.Load())
            | ast.Call(func=ast.Attribute(value=owner, attr="get"), args=[name, *_])
        ):
            return value.at(owner) if key in value.at(name).strings() else None
        case ast.Attribute(value=owner, attr=attribute, ctx=ast.Load()) if attribute == key and not value.is_called:
            return value.at(owner)
    return None


def node_bodies(agent: Agent, snapshot: Snapshot) -> Iterator[Body]:
    return (body for node in (agent.delegation.nodes if agent.delegation else ()) for body in code_of(node, snapshot))


def _first_parameter(function: Body) -> ast.arg | None:
    parameters = getattr(getattr(function.node, "args", None), "args", [])
    return next((each for each in parameters if each.arg != "self"), None)


def _is_state(origin: Value, inputs: set[ast.arg | None]) -> bool:
    match origin.node:
        case ast.Attribute(attr="state") | ast.arg(arg="state"):
            return True
    return origin.node in inputs


def write_of(key: str, agent: Agent, snapshot: Snapshot) -> Place | None:
    values = (value for body in _writers(agent, snapshot) for value in body.walk())
    keys = (written for value in values for written in _keys_set_by(value))
    return next((written.place() for written in keys if key in _names(written) and not _is_dropped(written)), None)


def _writers(agent: Agent, snapshot: Snapshot) -> Iterator[Body]:
    yield from (hook.body for hook in user_hooks(agent, snapshot))
    yield from node_bodies(agent, snapshot)
    for tool in agent.tools.values():
        code = code_of(tool.definition, snapshot)
        # A tool's own return value is text for the model. Only a `Command` reaches the state.
        if any(value.called() == "Command" for body in code for value in body.walk()):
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
    """Whether the key's dict is only handed to a log, a serializer or the like."""
    calls = (key.at(above) for above in key.ancestors() if isinstance(above, ast.Call))
    return any(
        call.called() not in _CARRIERS and (isinstance(call.parent, ast.Expr) or not call.callee()) for call in calls
    )
