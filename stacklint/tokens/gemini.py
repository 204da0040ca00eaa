"""Gemini bills the words of a declaration, and a fixed amount for each tool and for each node of its schema."""

from stacklint.snapshot import SentTool
from stacklint.tokens.counter import Counter, Shape, compact_json
from stacklint.tokens.o200k import o200k


class GeminiCounter(Counter):
    method = "gemini"
    accuracy = ""

    def __init__(self, model: str) -> None:
        self._model = model

    def text(self, text: str) -> int:
        return round(1.04 * o200k(text))

    def tool(self, tool: SentTool) -> int:
        return round(9.5 + 1.18 * o200k(f"{tool.name} {tool.description} {compact_json(tool.parameters)}"))

    def overhead(self, shape: Shape) -> int:
        return shape.messages + shape.has_system
