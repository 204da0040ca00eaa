"""The ways of counting that follow no provider's rendering."""

import json
import math

from stacklint.snapshot import SentTool
from stacklint.tokens.counter import Schema, Shape, TokenCounter, compact_json, function_of
from stacklint.tokens.vocabularies import o200k

CHARACTERS_PER_TOKEN = 4
PER_MESSAGE = 4
"""LangChain's 3, and 1 for the name of the role."""


class ApproxCounter(TokenCounter):
    """Characters / 4, as LangChain's `count_tokens_approximately` has it."""

    method = "approx"
    accuracy = "characters / 4, as LangChain estimates; it can be off by half or more"

    def text(self, text: str) -> int:
        return math.ceil(len(text) / CHARACTERS_PER_TOKEN)

    def tool(self, tool: SentTool) -> int:
        return self.text(json.dumps({"type": "function", "function": function_of(tool)}))

    def overhead(self, shape: Shape) -> int:
        return PER_MESSAGE * (shape.messages + shape.has_system)

    def response_schema(self, schema: Schema) -> int:
        return self.text(json.dumps(schema))


class RoughCounter(TokenCounter):
    """Counts for a model whose way of rendering tools is unknown."""

    method = "rough"
    accuracy = "o200k of the JSON, without the model's template; such counts fell 30-60% short of small bills"

    def text(self, text: str) -> int:
        return o200k(text)

    def tool(self, tool: SentTool) -> int:
        return o200k(compact_json(function_of(tool)))

    def overhead(self, shape: Shape) -> int:
        return PER_MESSAGE * (shape.messages + shape.has_system)
