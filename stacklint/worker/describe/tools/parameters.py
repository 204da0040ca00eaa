"""A tool's parameters as the user wrote them, beside the schema that LangChain made of them."""

import inspect
import typing
from types import UnionType
from typing import Annotated, Any

from langchain_core.tools import BaseTool, StructuredTool
from langgraph.prebuilt import InjectedState
from pydantic import BaseModel

from stacklint.snapshot import Place
from stacklint.snapshot.tool import Field, Parameter
from stacklint.worker.describe.tools.fields import declaration_of, hints_of, mapping_fields, parts_of
from stacklint.worker.library import names
from stacklint.worker.runtime.frames import definition_of

# The most specific come first: `InjectedState` is an `InjectedToolArg` too.
_FRAMEWORK_TYPES = (
    "InjectedToolCallId",
    "InjectedState",
    "InjectedStore",
    "ToolRuntime",
    "RunnableConfig",
    "Runtime",
    "BaseStore",
    "AgentState",
    "InjectedToolArg",
    "BaseCallbackManager",
    "BaseRunManager",
    "BaseCallbackHandler",
)
_FILLED_BY_NAME = ("runtime", "run_manager", "callbacks", "self", "args", "kwargs")
_NEVER_FILLED = {None, "InjectedToolArg", "BaseStore", "AgentState", "Runtime"}
_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def function_of(tool: BaseTool) -> Any:
    """What LangChain calls with the model's arguments."""
    if function := getattr(tool, "func", None) or getattr(tool, "coroutine", None):
        return function
    run = names.TOOL_RUN.of(tool)
    return run if definition_of(run) else names.TOOL_ARUN.of(tool)


def shown_fields(tool: BaseTool) -> dict[str, Any]:
    """The Pydantic fields that the model is asked to fill. Empty for a JSON schema."""
    return dict(getattr(tool.tool_call_schema, "model_fields", {}))


def describe_parameters(tool: BaseTool, fallback: Place) -> tuple[tuple[Parameter, ...], tuple[Field, ...]]:
    """The parameters, and the `dict` fields under them."""
    if not _takes_named_arguments(tool):
        return (), ()
    function, shown = function_of(tool), shown_fields(tool)
    written = inspect.unwrap(function)
    definition = definition_of(written)
    signature = {
        name: parameter
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind not in _VARIADIC
    }
    declared = {name: place for name in shown if (place := declaration_of(tool.args_schema, name))}
    hints = hints_of(written) | {name: hint for name, hint in hints_of(tool.args_schema).items() if name in declared}
    in_schema = hints_of(tool.args_schema)
    parameters: list[Parameter] = []
    mappings: list[Field] = []
    for name in dict.fromkeys([*signature, *declared]):
        place = declared.get(name) or (definition.parameter(name) if definition else fallback)
        annotation = hints.get(name, Any)
        is_needed = name in signature and name not in shown and _is_needed(tool, signature[name])
        markers = [*parts_of(annotation), *parts_of(in_schema.get(name))] if is_needed else []
        parameters.append(
            Parameter(
                name,
                place,
                # Pydantic moves `args` and `kwargs` out of the way of its own fields.
                next((key for key in (name, f"v__{name}") if key in shown), None),
                typed=_without_metadata(annotation) not in (Any, object) and not isinstance(annotation, str),
                framework_type=_framework_type(annotation),
                optional=typing.get_origin(_without_metadata(annotation)) in (typing.Union, UnionType),
                required=name in signature and signature[name].default is inspect.Parameter.empty,
                in_signature=name in signature,
                is_unfilled=is_needed and _is_unfilled(tool, name, markers),
                state_key=next((each.field for each in markers if isinstance(each, InjectedState)), None),
            )
        )
        mappings += mapping_fields(annotation, place, (name,))
    return tuple(parameters), tuple(mappings)


def _is_needed(tool: BaseTool, parameter: inspect.Parameter) -> bool:
    """Whether a call fails without it. Code of the user's around the function may supply anything."""
    if any(definition_of(getattr(type(tool), name)) for name in ("invoke", "ainvoke", "run", "arun")):
        return False
    if field := getattr(tool.args_schema, "model_fields", {}).get(parameter.name):
        return bool(field.is_required())
    function = function_of(tool)
    is_bare = inspect.isroutine(function) and inspect.unwrap(function) is function
    takes_more = getattr(tool.args_schema, "model_config", {}).get("extra") == "allow"
    return is_bare and not takes_more and parameter.default is inspect.Parameter.empty


def _is_unfilled(tool: BaseTool, name: str, markers: list[Any]) -> bool:
    if name in _FILLED_BY_NAME or name.startswith("_") or any(isinstance(each, str) for each in markers):
        return False
    kinds = set(map(_framework_type, markers))
    return kinds <= _NEVER_FILLED and ("InjectedToolArg" in kinds or type(tool) is StructuredTool)


def _takes_named_arguments(tool: BaseTool) -> bool:
    """The older `Tool` class passes one string by position, and a JSON schema says nothing about a signature."""
    by_name = isinstance(tool, StructuredTool) or not hasattr(tool, "func")
    schema = tool.tool_call_schema
    return by_name and isinstance(schema, type) and issubclass(schema, BaseModel)


def _without_metadata(annotation: Any) -> Any:
    return typing.get_args(annotation)[0] if typing.get_origin(annotation) is Annotated else annotation


def _framework_type(annotation: Any) -> str | None:
    classes = [part if isinstance(part, type) else type(part) for part in parts_of(annotation)]
    found = {
        base.__name__
        for each in classes
        for base in (*each.__mro__, *getattr(each, "__orig_bases__", ()))
        if str(getattr(base, "__module__", "")).startswith(("langchain", "langgraph")) and not definition_of(base)
    }
    return next((name for name in _FRAMEWORK_TYPES if name in found), None)
