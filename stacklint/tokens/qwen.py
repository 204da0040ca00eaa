"""Qwen gets its tools in the system message: a line of JSON for each, or XML for Qwen3-Coder."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from stacklint.snapshot import SentTool
from stacklint.tokens import vocabularies
from stacklint.tokens.counter import NO_BILL, CacheRules, Schema, Shape, function_of
from stacklint.tokens.templated import TemplatedCounter
from stacklint.wording import to_json

PER_MESSAGE = 5
REPLY_OPENING = 3


@dataclass(frozen=True)
class _QwenTemplate:
    """Sizes in tokens."""

    tools: int
    """The text around the tools."""
    default_system: int = 0
    """The system prompt that it writes beside tools, if there is none."""
    thinking: int = 0
    """What thinking adds, as it is by default."""
    not_thinking: int = 0
    """The empty thought that turns it off."""


_QWEN2_5 = _QwenTemplate(tools=77, default_system=16)
_QWEN3 = _QwenTemplate(tools=77, not_thinking=4)
_CODER = _QwenTemplate(tools=184, default_system=19)
_QWEN3_5 = _QwenTemplate(tools=196, thinking=2, not_thinking=4)
_QWEN3_8 = replace(_QWEN3_5, thinking=2 + 38)
_VERSION = re.compile(r"qwen-?(\d)(?:[.p_]?(\d))?(?![\db])")


def is_qwen(name: str) -> bool:
    """The models before 2.5, such as Ollama's plain `qwen`, have no template for tools."""
    return _version(name) >= (2, 5) and not re.fullmatch(r"qwen(:.*)?", name)


def _version(name: str) -> tuple[int, int]:
    """QwQ and names like `qwen-plus` have none, and are taken for Qwen3."""
    match = _VERSION.match(name)
    return (int(match[1]), int(match[2] or 0)) if match else (3, 0)


class QwenCounter(TemplatedCounter):
    def __init__(self, name: str) -> None:
        version = _version(name)
        if version >= (3, 5):
            self._template = _QWEN3_8 if version >= (3, 8) else _QWEN3_5
        else:
            self._template = _QWEN2_5 if version < (3, 0) else _CODER if "coder" in name else _QWEN3
        self.cache = CacheRules(tools_first=version >= (3, 5))
        is_recorded = self._template in (_QWEN3, _QWEN3_5) and _VERSION.match(name)
        super().__init__(
            "Qwen",
            vocabularies.Tokenizer(vocabularies.qwen35) if version >= (3, 5) else vocabularies.qwen(),
            record="within 3% of 9 in 10 recorded bills" if is_recorded else NO_BILL,
            stand_in_error="up to 7% off",
        )

    def tool(self, tool: SentTool) -> int:
        is_xml = self._template is _CODER
        rendered = _xml(tool) if is_xml else to_json({"type": "function", "function": function_of(tool)})
        return self.text(f"{rendered}\n")

    def overhead(self, shape: Shape) -> int:
        template = self._template
        frame = PER_MESSAGE * (shape.messages + (shape.has_system or shape.has_tools))
        if shape.messages:
            frame += REPLY_OPENING
        frame += template.not_thinking if shape.thinking is False else template.thinking
        return frame + (template.tools + template.default_system * (not shape.has_system)) * shape.has_tools

    def response_schema(self, schema: Schema) -> int:
        """The template has no place for it: it steers the decoding."""
        return 0


def _xml(tool: SentTool) -> str:
    properties = tool.parameters.get("properties")
    named = properties.items() if isinstance(properties, Mapping) else ()
    parameters = "".join(_tag("parameter", "\n" + _tag("name", name) + _keywords(inner)) for name, inner in named)
    rest = "".join(_tag(key, value) for key, value in tool.parameters.items() if key not in ("type", "properties"))
    described = _tag("name", tool.name) + _tag("description", tool.description.strip())
    return _tag("function", f"\n{described}" + _tag("parameters", f"\n{parameters}{rest}")).rstrip()


def _keywords(schema: object) -> str:
    items = schema.items() if isinstance(schema, Mapping) else ()
    return "".join(_tag(key, str(value).strip() if key in ("type", "description") else value) for key, value in items)


def _tag(name: str, value: object) -> str:
    return f"<{name}>{to_json(value) if isinstance(value, dict | list) else value}</{name}>\n"
