"""OpenAI's models get each tool as a TypeScript type."""

import json
import re
from dataclasses import replace

from stacklint.snapshot import SentTool
from stacklint.tokens.counter import CacheRules, Schema, Shape, TokenCounter, compact_json
from stacklint.tokens.schemas import Node, schema_tree
from stacklint.tokens.vocabularies import o200k

PER_MESSAGE = 4
RESPONSE_HEADER = 9
_BEFORE_REASONING = re.compile(r"gpt-[34]")
_VERSION = re.compile(r"gpt-(\d)(?!\d)(?:\.(\d+))?")
_ENFORCED = ("required", "additionalProperties")
_LIMITS = ("minimum", "maximum")
_SCALARS = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"}


class OpenAICounter(TokenCounter):
    method = "openai"
    accuracy = "OpenAI's rendering and tokenizer; within 3% of 9 in 10 recorded bills"

    def __init__(self, model: str, api: str | None) -> None:
        self._is_reasoning = not _BEFORE_REASONING.search(model)
        self._is_chat = api == "chat"
        match = _VERSION.search(model)
        version = (int(match[1]), int(match[2] or 0)) if match else (0, 0)
        at_marks = version >= (5, 6)
        self.cache = CacheRules(tools_first=True, shortest=1_024, needs_marks=at_marks, marks_the_end=at_marks)
        self.searches_tools = version >= (5, 4) and "nano" not in model

    def text(self, text: str) -> int:
        return o200k(text)

    def tool(self, tool: SentTool) -> int:
        return o200k(self._render(tool))

    def overhead(self, shape: Shape) -> int:
        frame = (2 if self._is_reasoning else 3) + PER_MESSAGE * (shape.messages + shape.has_system)
        return frame + (self._tools_header(shape) if shape.has_tools else 0)

    def before_loading(self, tool: SentTool) -> SentTool:
        """The model still sees the name and the description. Chat Completions has no tool search."""
        return tool if self._is_chat else replace(tool, parameters={})

    def response_schema(self, schema: Schema) -> int:
        shown = json.loads(json.dumps(schema), object_hook=_without_enforced_keywords)
        return RESPONSE_HEADER + o200k(compact_json(shown))

    def _tools_header(self, shape: Shape) -> int:
        if self._is_reasoning:
            return 97 if self._is_chat else 15
        if self._is_chat:
            return 12 if shape.has_system else 16
        return 18 if shape.forces_tool else 10

    def _render(self, tool: SentTool) -> str:
        root = schema_tree(tool.parameters)
        parameters = f"_: {_notes(root)}{self._object(root, nested=False)}" if root.properties else ""
        return f"{_comment(tool.description)}type {tool.name} = ({parameters}) => any"

    def _object(self, node: Node, nested: bool) -> str:
        required, lines = set(node.required), []
        for name, inner in node.properties.items():
            notes = "" if nested and self._is_reasoning else _notes(inner)
            default = f" // default: {compact_json(inner.keywords['default'])}" if "default" in inner.keywords else ""
            lines.append(f"{notes}{name}{'' if name in required else '?'}: {self._type(inner)},{default}\n")
        return f"{{\n{''.join(lines)}}}"

    def _type(self, node: Node) -> str:
        if node.values:
            return " | ".join(map(compact_json, node.values))
        if node.variants:
            return " | ".join(map(self._type, node.variants))
        kinds = dict.fromkeys(node.types or ["object" if node.properties else "any"])
        return " | ".join(self._of_kind(node, kind) for kind in kinds)

    def _of_kind(self, node: Node, kind: str) -> str:
        if kind == "array":
            return f"{self._type(node.items or Node())}[]"
        if kind == "object":
            return self._object(node, nested=True) if node.properties else "object"
        return _SCALARS.get(kind, "any")


def _without_enforced_keywords(schema: Schema) -> Schema:
    """The decoder enforces these, so the model is not told. A property of the same name is a dict, and stays."""
    return {key: value for key, value in schema.items() if key not in _ENFORCED or isinstance(value, dict)}


def _notes(node: Node) -> str:
    limits = ", ".join(f"{name}: {node.keywords[name]}" for name in _LIMITS if name in node.keywords)
    return _comment(f"{node.keywords.get('title') or ''}\n{node.description}\n{limits}")


def _comment(text: str) -> str:
    return "".join(f"// {line.strip()}\n" for line in text.splitlines() if line.strip())
