"""Tool definitions as MCP, OpenAI, Anthropic and Gemini write them."""

from collections.abc import Iterable, Mapping

from stacklint.errors import StacklintError
from stacklint.snapshot import USER, SentTool

_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")


def read_tools(definitions: Iterable[object]) -> tuple[SentTool, ...]:
    return tuple(_tool(definition, number) for number, definition in enumerate(definitions, 1))


def _tool(definition: object, number: int) -> SentTool:
    inner = definition.get("function", definition) if isinstance(definition, Mapping) else None
    if not isinstance(inner, Mapping):
        raise StacklintError(f"tool {number} is not an object with a name, a description and a schema")
    schema = next((inner[key] for key in _SCHEMA_KEYS if inner.get(key) is not None), None)
    built_in = schema is None and inner.get("type") not in (None, "function", "custom")
    name = inner.get("name") or (inner["type"] if built_in else None)
    description = inner.get("description") or ""
    if not isinstance(name, str):
        raise StacklintError(f"tool {number} has no name")
    if not isinstance(description, str):
        raise StacklintError(f"the description of the tool `{name}` is not a string")
    if not isinstance(schema, Mapping | None):
        raise StacklintError(f"the schema of the tool `{name}` is not an object")
    return SentTool(name, description, dict(schema or {}), USER, built_in)
