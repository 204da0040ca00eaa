"""From a model string to the way of counting for it."""

import re

from stacklint.errors import StacklintError
from stacklint.tokens.anthropic import AnthropicCounter
from stacklint.tokens.approx import ApproxCounter
from stacklint.tokens.counter import Counter
from stacklint.tokens.gemini import GeminiCounter
from stacklint.tokens.openai import OpenAICounter
from stacklint.tokens.rough import RoughCounter

STOCK_MODEL = "anthropic:claude-sonnet-4-6"
"""What is counted for where nothing names a model. It is deepagents' own default."""
METHODS = ("auto", "approx")
_OPENAI_MODEL = re.compile(r"(^|[:/])((chat)?gpt-\d|o\d\b|codex)")


def counter_for(model: str, api: str | None = None, method: str = "auto") -> Counter:
    """The model's name decides, not its host: Claude on Bedrock is Claude, and Llama behind ChatOpenAI is no GPT."""
    if method not in METHODS:
        raise StacklintError(f"the method must be one of {', '.join(METHODS)}, not {method!r}")
    name = model.lower()
    if method == "approx":
        return ApproxCounter()
    if "claude" in name:
        return AnthropicCounter(name)
    if "gemini" in name:
        return GeminiCounter(name)
    if _OPENAI_MODEL.search(name):
        return OpenAICounter(name, api)
    return RoughCounter()
