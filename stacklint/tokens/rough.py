"""For a model whose way of rendering tools is unknown."""

from stacklint.snapshot import SentTool
from stacklint.tokens.counter import Counter, Shape, compact_json
from stacklint.tokens.o200k import o200k

PER_MESSAGE = 4


class RoughCounter(Counter):
    method = "rough"
    accuracy = "o200k of the JSON, as this model's billing is unknown; it can be off by half or more"

    def text(self, text: str) -> int:
        return o200k(text)

    def tool(self, tool: SentTool) -> int:
        return o200k(compact_json({"name": tool.name, "description": tool.description, "parameters": tool.parameters}))

    def overhead(self, shape: Shape) -> int:
        return PER_MESSAGE * (shape.messages + shape.has_system)
