"""For a model whose way of rendering tools is unknown."""

from stacklint.snapshot import SentTool
from stacklint.tokens.counter import Counter, Shape, compact_json
from stacklint.tokens.vocabularies import o200k

PER_MESSAGE = 4


class RoughCounter(Counter):
    method = "rough"
    accuracy = "o200k of the JSON, without the model's template; such counts fell 30-60% short of small bills"

    def text(self, text: str) -> int:
        return o200k(text)

    def tool(self, tool: SentTool) -> int:
        return o200k(compact_json({"name": tool.name, "description": tool.description, "parameters": tool.parameters}))

    def overhead(self, shape: Shape) -> int:
        return PER_MESSAGE * (shape.messages + shape.has_system)
