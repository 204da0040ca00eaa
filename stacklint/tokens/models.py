"""From a model string to the way of counting for it."""

import re

from stacklint.errors import StacklintError
from stacklint.tokens.anthropic import AnthropicCounter
from stacklint.tokens.approx import ApproxCounter
from stacklint.tokens.counter import Counter
from stacklint.tokens.gemini import GeminiCounter
from stacklint.tokens.openai import OpenAICounter
from stacklint.tokens.rough import RoughCounter

METHODS = ("auto", "approx")
_OPENAI_MODEL = re.compile(r"(^|[:/])((chat)?gpt-\d|o\d\b|codex)")


def counter_for(model: str, api: str | None = None, method: str = "auto") -> Counter:
    """The name of the model decides, not its host: Claude on Bedrock is Claude, and Llama behind ChatOpenAI is not GPT."""
    if method not in METHODS:
        raise StacklintError(f"the method must be one of {', '.join(METHODS)}, not {method!r}")
    name = model.lower()
    if method == "approx":
        return ApproxCounter(api)
    if "claude" in name:
        return AnthropicCounter(name)
    if "gemini" in name:
        return GeminiCounter(name)
    if _OPENAI_MODEL.search(name):
        return OpenAICounter(name, api)
    return RoughCounter()
