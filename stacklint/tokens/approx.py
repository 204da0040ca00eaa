"""Characters / 4, as LangChain's `count_tokens_approximately` has it."""

import json
import math

from stacklint.snapshot import SentTool
from stacklint.tokens.counter import Counter, Schema, Shape

CHARACTERS_PER_TOKEN = 4
PER_MESSAGE = 4
"""LangChain's 3, and 1 for the name of the role."""


class ApproxCounter(Counter):
    method = "approx"
    accuracy = "characters / 4, as LangChain estimates; it can be off by half or more"

    def text(self, text: str) -> int:
        return math.ceil(len(text) / CHARACTERS_PER_TOKEN)

    def tool(self, tool: SentTool) -> int:
        function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
        return self.text(json.dumps({"type": "function", "function": function}))

    def overhead(self, shape: Shape) -> int:
        return PER_MESSAGE * (shape.messages + shape.has_system)

    def response_schema(self, schema: Schema) -> int:
        return self.text(json.dumps(schema))
