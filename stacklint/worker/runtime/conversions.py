"""Plain values from live ones: JSON, a message's text, a tool's name."""

import json
import math
from collections.abc import Mapping
from typing import Any

from stacklint.snapshot.request import MAX_JSON_DEPTH


def plain(value: Any, depth: int = 0) -> Any:
    """A JSON value. Anything else gives only its type, since a `repr` may hold a secret."""
    if depth > MAX_JSON_DEPTH:
        return None
    if isinstance(value, Mapping):
        return {str(key): plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    return value if value is None or isinstance(value, str | int) else f"<{type(value).__name__}>"


def as_json(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(plain(value), ensure_ascii=False)


def text_of(content: Any) -> str:
    if isinstance(content, list):
        return "".join(block if isinstance(block, str) else str(block.get("text", "")) for block in content)
    return "" if content is None else str(content)


def tool_name(tool: Any) -> str:
    if isinstance(tool, Mapping):
        inner = tool.get("function", tool)
        return str(inner.get("name") or tool.get("type") or tool.get("title") or next(iter(tool), ""))
    return str(getattr(tool, "name", None) or getattr(tool, "__name__", type(tool).__name__))
