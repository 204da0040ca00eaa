"""OpenAI's models get each tool as a TypeScript type."""

from stacklint.snapshot import SentTool
from stacklint.tokens.counter import Counter, Shape, compact_json
from stacklint.tokens.o200k import o200k


class OpenAICounter(Counter):
    method = "openai"
    accuracy = ""

    def __init__(self, model: str, api: str | None) -> None:
        self._model = model

    def text(self, text: str) -> int:
        return o200k(text)

    def tool(self, tool: SentTool) -> int:
        return o200k(f"{tool.name} {tool.description} {compact_json(tool.parameters)}")

    def overhead(self, shape: Shape) -> int:
        return 3 + 4 * (shape.messages + shape.has_system) + 15 * shape.has_tools
