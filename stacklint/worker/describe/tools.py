"""Tools as they are registered."""

import inspect
from collections.abc import Mapping
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langchain_core.tools import BaseTool

from stacklint.snapshot import USER, Place, Tool
from stacklint.worker.creations import place_of
from stacklint.worker.describe.values import identity
from stacklint.worker.frames import definition_of
from stacklint.worker.tree import LiveAgent, as_list


def describe_declared_tools(agent: LiveAgent) -> tuple[Tool, ...]:
    listed = agent.place.argument("tools")
    tools = as_list(agent.declared.get("tools"))
    return tuple(_describe(tool, tool, USER, listed.item(index), agent) for index, tool in enumerate(tools))


def describe_supplied_tools(agent: LiveAgent) -> tuple[Tool, ...]:
    assert agent.build
    supplied = [
        _describe(tool, tool, str(layer.name), None, agent)
        for layer in agent.middleware
        for tool in getattr(layer, "tools", ())
    ]
    listed = agent.argument("tools")
    passed = as_list(agent.declaring("tools").declared.get("tools"))
    for index, tool in enumerate(as_list(agent.build.arguments.get("tools"))):
        supplied.append(
            _describe(tool, passed[index] if index < len(passed) else tool, USER, listed.item(index), agent)
        )
    return tuple(supplied)


def tool_name(tool: Any) -> str:
    if isinstance(tool, Mapping):
        inner = tool.get("function", tool)
        return str(inner.get("name") or tool.get("type") or tool.get("title") or next(iter(tool), ""))
    return str(getattr(tool, "name", None) or getattr(tool, "__name__", type(tool).__name__))


def implementation(tool: Any) -> Any:
    """The function, or the `BaseTool` subclass, that does the tool's work."""
    if not isinstance(tool, BaseTool):
        return tool if isinstance(tool, Mapping) else inspect.unwrap(tool)
    function = getattr(tool, "func", None) or getattr(tool, "coroutine", None)
    return inspect.unwrap(function) if function else type(tool)


def _describe(tool: Any, own: Any, source: str, argument: Place | None, agent: LiveAgent) -> Tool:
    """`own` is the object that the user passed. A profile's description override makes a copy of it."""
    if isinstance(tool, Mapping):
        description = tool.get("function", tool).get("description")
    else:
        description = tool.description if isinstance(tool, BaseTool) else inspect.getdoc(tool)
    work = implementation(own)
    definition = definition_of(work)
    return Tool(
        tool_name(tool),
        str(description or ""),
        source,
        identity(own if isinstance(work, type) else work),
        place_of(own, definition or argument or agent.place),
        argument,
        definition,
        is_dict=isinstance(tool, Mapping),
        is_middleware=isinstance(tool, AgentMiddleware),
    )
