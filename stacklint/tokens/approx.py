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
    accuracy = "characters / 4, as LangChain estimates; it misses bills for tools by 37 to 76% at the median"

    def __init__(self, api: str | None) -> None:
        self._schema_key = "input_schema" if api == "messages" else "parameters"

    def text(self, text: str) -> int:
        return math.ceil(len(text) / CHARACTERS_PER_TOKEN)

    def tool(self, tool: SentTool) -> int:
        sent = {"name": tool.name, "description": tool.description, self._schema_key: tool.parameters}
        return self.text(json.dumps(sent))

    def overhead(self, shape: Shape) -> int:
        return PER_MESSAGE * (shape.messages + shape.has_system)

    def response_schema(self, schema: Schema) -> int:
        return self.text(json.dumps(schema))
