"""What a tool returns in place of running."""

import ast
import contextlib
import inspect
import json
import typing
from collections.abc import Iterator
from typing import Any

from langchain_core.messages import ToolMessage
from langgraph.types import Command
from pydantic import TypeAdapter

from stacklint.snapshot.catalogue import DELEGATING_TOOL, TODO_TOOL
from stacklint.worker.describe.tools.fields import hints_of, parts_of
from stacklint.worker.describe.tools.registered import implementation
from stacklint.worker.library import names
from stacklint.worker.probe.rehearsal.made_up import PlayMode, SchemaFiller, result_text
from stacklint.worker.runtime.conversions import as_json
from stacklint.worker.runtime.frames import definition_of
from stacklint.worker.source.flow import bindings
from stacklint.worker.source.functions import syntax_of

_REALLY_RUN = {TODO_TOOL: "langchain.agents.middleware.todo", DELEGATING_TOOL: "deepagents.middleware.subagents"}
"""The library's tools that touch nothing but the agent's state, each with its module."""
_GIVEN = "**"
"""Among the keys that a helper writes: those that its caller passes."""


def body_of(tool: Any) -> Any:
    work = implementation(tool)
    if not isinstance(work, type):
        return work
    methods = [inspect.unwrap(body.of(work)) for body in names.TOOL_BODIES if body.is_in(work)]
    return next((method for method in methods if written_keys(method)), methods[0] if methods else work)


def built_in_name(tool: Any) -> str | None:
    """Which of the library's harmless tools this is, whatever it is named."""
    module = getattr(implementation(tool), "__module__", None)
    return next((job for job, origin in _REALLY_RUN.items() if module == origin), None)


def content_of(tool: Any, number: int, mode: PlayMode, *, long: bool) -> Any:
    declared: Any = hints_of(body_of(tool)).get("return")
    first = next(parts_of(declared), None)
    if (
        isinstance(first, type)
        and first not in (str, tuple, Command, ToolMessage, type(None))
        and mode.style == "sentence"
    ):
        with contextlib.suppress(Exception):
            return json.dumps([] if first is list else SchemaFiller().value(TypeAdapter(declared).json_schema()))
    text = result_text(tool.name, number, mode, long=long)
    is_mcp = str(getattr(implementation(tool), "__module__", "")).startswith(("langchain_mcp", "langchain.mcp"))
    return [{"type": "text", "text": text}] if is_mcp != (mode.style == "blocks" and declared is not str) else text


def result_of(tool: Any, content: Any, call_id: str, channels: dict[str, Any], mode: PlayMode) -> Any:
    is_blocks = (
        isinstance(content, list) and content and all(isinstance(part, dict) and "type" in part for part in content)
    )
    message = ToolMessage(content if is_blocks else as_json(content), tool_call_id=call_id, name=tool.name)
    body = body_of(tool)
    keys = written_keys(body)
    if keys is None and next(parts_of(hints_of(body).get("return")), None) is not Command:
        return message
    # A crash that needs one of these values must not survive a change of style.
    written = [key for key in keys or () if key in channels and key != "messages" and mode.style != "blocks"]
    return Command(update={**{key: _state_value(channels[key]) for key in written}, "messages": [message]})


def _state_value(channel: Any) -> Any:
    declared = channel.ValueType
    while typing.get_origin(declared) in (typing.NotRequired, typing.Required, typing.Annotated):
        declared = typing.get_args(declared)[0]
    with contextlib.suppress(Exception):
        adapter = TypeAdapter(declared)
        return adapter.validate_python(SchemaFiller().value(adapter.json_schema()))
    return None


def written_keys(function: Any, depth: int = 3) -> list[str] | None:
    """The literal keys of the `Command(update=...)` in which the user's function ends. None if it ends otherwise."""
    syntax = syntax_of(function.__code__) if hasattr(function, "__code__") and definition_of(function) else None
    if syntax is None or isinstance(syntax, ast.Lambda):
        return None
    is_wary = "tool_calls" in ast.dump(syntax)  # It looks at the other calls of the reply before it writes.
    for ending in _endings(syntax.body) if depth else ():
        match _followed(ending, syntax):
            case ast.Call(func=ast.Name(id="Command") | ast.Attribute(attr="Command"), keywords=keywords):
                passed = {keyword.arg: keyword.value for keyword in keywords}
                update = passed.get("update")
                return (
                    []
                    if is_wary or "graph" in passed
                    else [*_keys(_followed(update, syntax)), *_added_keys(update, syntax)]
                )
            case ast.Call(func=ast.Name(id=name), args=arguments) as call:
                keys = written_keys(function.__globals__.get(name), depth - 1)
                handed = [key for each in (call, *arguments) for key in _keys(_followed(each, syntax))]
                return [*keys, *handed] if keys and _GIVEN in keys else keys
    return None


def _added_keys(update: ast.expr | None, function: ast.FunctionDef | ast.AsyncFunctionDef) -> Iterator[str]:
    for statement in function.body:
        match statement:
            case ast.Assign(targets=[ast.Subscript(value=ast.Name(id=name), slice=ast.Constant(value=str(key)))]):
                yield from [key] if name == getattr(update, "id", None) else []


def _endings(body: list[ast.stmt]) -> Iterator[ast.expr | None]:
    match body[-1] if body else None:
        case ast.Return(value=value):
            yield value
        case ast.Try(body=inner, orelse=otherwise):
            yield from _endings(otherwise or inner)
        case ast.With(body=inner) | ast.AsyncWith(body=inner):
            yield from _endings(inner)
        case ast.If(body=inner, orelse=otherwise):
            yield from _endings(inner)
            yield from _endings(otherwise)


def _followed(value: ast.expr | None, function: ast.AST) -> ast.expr | None:
    if not isinstance(value, ast.Name):
        return value
    return next((bound for names, bound in bindings(function) if names == {value.id}), value)


def _keys(update: ast.expr | None) -> list[str]:
    match update:
        case ast.Dict(keys=keys):
            return [str(key.value) if isinstance(key, ast.Constant) else _GIVEN for key in keys]
        case ast.Name():
            return [_GIVEN]
        case ast.Call(func=ast.Name(), keywords=keywords):
            return [keyword.arg for keyword in keywords if keyword.arg]
    return []
