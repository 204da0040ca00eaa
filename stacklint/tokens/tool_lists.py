"""Tool definitions as MCP, OpenAI and Anthropic write them."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stacklint.errors import StacklintError
from stacklint.snapshot import USER, SentTool

_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")


@dataclass(frozen=True)
class ToolFile:
    tools: tuple[SentTool, ...]
    has_more: bool
    """The file is one page of an MCP server's list."""


def read_tool_file(path: Path) -> ToolFile:
    """A list of tools, an object that has one under `tools`, or a JSON-RPC response whose result has."""
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise StacklintError(f"it cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise StacklintError(f"it is not valid JSON: {error}") from error
    holder = content.get("result", content) if isinstance(content, dict) else {"tools": content}
    if not isinstance(holder, dict) or not isinstance(holder.get("tools"), list):
        raise StacklintError('it is neither a list of tools nor an object with such a list under "tools"')
    if not holder["tools"]:
        raise StacklintError("its list of tools is empty")
    return ToolFile(read_tools(holder["tools"]), bool(holder.get("nextCursor")))


def read_tools(definitions: Iterable[object]) -> tuple[SentTool, ...]:
    return tuple(_tool(definition, number) for number, definition in enumerate(definitions, 1))


def _tool(definition: object, number: int) -> SentTool:
    inner = definition.get("function", definition) if isinstance(definition, Mapping) else None
    if not isinstance(inner, Mapping):
        raise StacklintError(f"tool {number} is not an object with a name, a description and a schema")
    schema = next((inner[key] for key in _SCHEMA_KEYS if inner.get(key) is not None), None)
    if schema is None and (built_in := _built_in_name(inner)):
        return SentTool(built_in, source=USER, built_in=True)
    name, description = inner.get("name"), inner.get("description") or ""
    if not name or not isinstance(name, str):
        raise StacklintError(f'tool {number} has no "name"')
    if not isinstance(description, str):
        raise StacklintError(f"the description of the tool `{name}` is not a string")
    if schema is None and (stray := next((key for key in inner if _is_schema(key, inner[key])), None)):
        raise StacklintError(f'the tool `{name}` has its schema under "{stray}", not {" or ".join(_SCHEMA_KEYS)}')
    deferred = any(isinstance(each, Mapping) and each.get("defer_loading") is True for each in (definition, inner))
    return SentTool(name, description, _plain_schema(schema, name), USER, deferred=deferred)


def _built_in_name(definition: Mapping[str, Any]) -> str | None:
    """OpenAI and Anthropic name a tool of their own by `type`, and Gemini by the only key."""
    if definition.get("type") not in (None, "function", "custom"):
        return str(definition.get("name") or definition["type"])
    if len(definition) == 1 and list(definition.values()) == [{}]:
        return str(*definition)
    return None


def _is_schema(key: str, value: object) -> bool:
    return isinstance(value, Mapping) and "properties" in value and "output" not in str(key).lower()


def _plain_schema(schema: object, name: str) -> dict[str, Any]:
    if not isinstance(schema, dict | None):
        raise StacklintError(f"the schema of the tool `{name}` is not an object")
    try:
        return dict(json.loads(json.dumps(schema or {})))
    except (TypeError, ValueError, RecursionError) as error:
        raise StacklintError(f"the schema of the tool `{name}` is not JSON: {error}") from error
