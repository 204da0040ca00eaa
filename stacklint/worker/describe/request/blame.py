"""Finds the part of a request that a provider's client refuses, by building a request of each part alone."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from langchain_core.messages import HumanMessage
from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import ConfigDict, create_model

from stacklint.snapshot import Crash
from stacklint.snapshot.request import RefusedTool
from stacklint.worker.describe.request.response import StructuredOutput
from stacklint.worker.describe.tools.parameters import shown_fields
from stacklint.worker.guard import failures
from stacklint.worker.guard.stops import ChatCall
from stacklint.worker.library.names import MissingName
from stacklint.worker.providers import client_arguments
from stacklint.worker.runtime.conversions import tool_name

Converter = Callable[[Any], object]

_HARMLESS_TOOL = {
    "type": "function",
    "function": {"name": "ping", "description": "Ping.", "parameters": {"type": "object", "properties": {}}},
}


def converter_for(model: Any) -> Converter:
    """The model's own conversion of a tool. LangChain's, if the model fails whatever tool it is given."""
    if _crash_in(lambda: _build(model, [_HARMLESS_TOOL])):
        return convert_to_openai_tool
    return lambda tool: _build(model, [tool])


def refused_tools(tools: list[Any], convert: Converter) -> Iterator[RefusedTool]:
    for tool in tools:
        if crash := _crash_in(partial(convert, tool)):
            yield RefusedTool(tool_name(tool), crash, _refused_parameters(tool, convert))


def format_rejection(model: Any, output: StructuredOutput) -> Crash | None:
    if _crash_in(lambda: _build(model, [_HARMLESS_TOOL])):
        return _crash_in(lambda: (output.tools(), output.options()))
    return _crash_in(lambda: _build(model, output.tools() or [_HARMLESS_TOOL], **output.options()))


def _refused_parameters(tool: Any, convert: Converter) -> tuple[str, ...]:
    if not isinstance(tool, BaseTool) or _crash_in(lambda: shown_fields(tool)):
        return ()
    return tuple(name for name, field in shown_fields(tool).items() if _refuses_field(field, convert))


def _refuses_field(field: Any, convert: Converter) -> bool:
    config = ConfigDict(arbitrary_types_allowed=True)
    schema = create_model("Alone", __config__=config, value=(field.annotation, field))
    return bool(_crash_in(partial(convert, StructuredTool(name="alone", description="Alone.", args_schema=schema))))


def _build(model: Any, tools: list[Any], **options: Any) -> None:
    bound = model.bind_tools(tools, **options)
    client_arguments(ChatCall(getattr(bound, "bound", bound), [HumanMessage("hi")], getattr(bound, "kwargs", {})))


def attempt(step: Callable[[], Any]) -> tuple[Any, Exception | None]:
    """What a step of the libraries returns, or what it raises."""
    try:
        return step(), None
    except MissingName:
        raise
    except Exception as error:
        return None, error


def _crash_in(step: Callable[[], object]) -> Crash | None:
    _, error = attempt(step)
    return failures.crash_of(error) if error else None
