"""Tools as they are registered."""

import contextlib
import inspect
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langchain_core.tools import BaseTool

from stacklint.snapshot import USER, Place, Tool
from stacklint.worker.describe.tools.parameters import describe_parameters, function_of
from stacklint.worker.describe.values import identity, only_raises
from stacklint.worker.library import names
from stacklint.worker.runtime.conversions import tool_name
from stacklint.worker.runtime.frames import definition_of
from stacklint.worker.spy.creations import place_of
from stacklint.worker.spy.tree import LiveAgent, as_list

_methods: dict[Any, Any] = {}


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
    described = Tool(
        tool_name(tool),
        str(description or ""),
        source,
        _identity(own if isinstance(work, type) else work),
        place_of(own, definition or argument or agent.place),
        argument,
        definition,
        is_dict=isinstance(tool, Mapping),
        is_middleware=isinstance(tool, AgentMiddleware),
        is_class=isinstance(own, BaseTool) and isinstance(work, type),
    )
    registered = tool if isinstance(tool, BaseTool) else _converted(tool, agent)
    return _with_signature(described, registered) if registered else described


def _identity(work: Any) -> int:
    # Each mention of `client.search` makes a new object, but they are all equal.
    return identity(_methods.setdefault(work, work) if inspect.ismethod(work) else work)


def _converted(function: Any, agent: LiveAgent) -> BaseTool | None:
    """The tool that LangChain made of a plain function."""
    node = agent.graph.builder.nodes.get("tools") if agent.graph is not None else None
    tool = getattr(node.runnable, "tools_by_name", {}).get(tool_name(function)) if node else None
    return tool if isinstance(tool, BaseTool) and function_of(tool) == function else None


def _with_signature(described: Tool, tool: BaseTool) -> Tool:
    documented = [function_of(tool), *([tool.args_schema] if isinstance(tool.args_schema, type) else [])]
    described = replace(
        described,
        has_docstring=any((each.__doc__ or "").strip() for each in documented),
        functions=tuple(filter(None, (definition_of(inspect.unwrap(each)) for each in _forms(tool) if each))),
        is_async_only=_is_async_only(tool),
        handles_errors=bool(tool.handle_tool_error),
        returns_direct=bool(tool.return_direct),
    )
    if described.definition or definition_of(tool.args_schema):
        # A schema that cannot be built is reported with the request.
        with contextlib.suppress(Exception):
            parameters, mappings = describe_parameters(tool, described.place)
            return replace(described, parameters=parameters, mapping_fields=mappings)
    return described


def _forms(tool: BaseTool) -> list[Any]:
    """What runs it sync, and what runs it async."""
    methods = [names.TOOL_RUN.of(type(tool)), names.TOOL_ARUN.of(type(tool))]
    if definition_of(methods[0]):
        return methods
    return [getattr(tool, "func", None), getattr(tool, "coroutine", None)]


def _is_async_only(tool: BaseTool) -> bool:
    sync, later = _forms(tool)
    return later is not None and (sync is None or (only_raises(sync) and definition_of(later) is not None))


def tools_of(agent: LiveAgent) -> list[Any]:
    assert agent.build
    supplied = (tool for layer in agent.middleware for tool in getattr(layer, "tools", ()))
    return [*as_list(agent.build.arguments.get("tools")), *supplied]
