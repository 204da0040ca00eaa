"""From a model string to the way of counting for it."""

import re

from stacklint.errors import StacklintError
from stacklint.snapshot import Request
from stacklint.tokens.anthropic import AnthropicCounter
from stacklint.tokens.counter import TokenCounter
from stacklint.tokens.deepseek import DeepSeekCounter, is_deepseek
from stacklint.tokens.estimates import ApproxCounter, RoughCounter
from stacklint.tokens.gemini import GeminiCounter, VertexCounter
from stacklint.tokens.mistral import MistralCounter, has_tekken
from stacklint.tokens.openai import OpenAICounter
from stacklint.tokens.qwen import QwenCounter, is_qwen

STOCK_MODEL = "anthropic:claude-sonnet-4-6"
"""What is counted for where nothing names a model. It is deepagents' own default."""
METHODS = ("auto", "approx")
_OPENAI_MODEL = re.compile(r"(^|[:/])((chat)?gpt-\d|o\d\b|codex)")
_FAMILY = re.compile(r"(claude|gemini|deepseek|qwen|qwq|(mi|mini|magi|dev|code)stral|[mp]ixtral)(?!-?ai\b)")
_HOST = re.compile(r"^[a-z_-]+:(?![\d.]+b|latest$)")
"""LangChain's prefix. In Ollama's own names, a colon is followed by a tag."""


def counter_of(request: Request, model: str, method: str) -> TokenCounter:
    """`model` may be another than the request's own."""
    return counter_for(model, request.api, method, on_vertex=request.on_vertex and model == request.model)


def counter_for(model: str, api: str | None = None, method: str = "auto", *, on_vertex: bool = False) -> TokenCounter:
    """The model's name decides, not its host: Claude on Bedrock is Claude, and Qwen behind ChatDeepSeek is Qwen."""
    if method not in METHODS:
        raise StacklintError(f"the method must be one of {', '.join(METHODS)}, not {method!r}")
    if method == "approx":
        return ApproxCounter()
    spec = model.lower()
    name = _name(spec)
    if name.startswith("claude"):
        return AnthropicCounter(name)
    if name.startswith("gemini"):
        return VertexCounter(name) if on_vertex or "vertex" in spec else GeminiCounter(name)
    if name.startswith("deepseek"):
        is_local_default = spec.removesuffix(":latest") == "ollama:deepseek-r1"
        return DeepSeekCounter(name) if is_deepseek(name) and not is_local_default else RoughCounter()
    if name.startswith("qw"):
        return QwenCounter(name) if is_qwen(name) else RoughCounter()
    if name:
        return MistralCounter(name) if has_tekken(name) else RoughCounter()
    return OpenAICounter(spec, api) if _OPENAI_MODEL.search(spec) else RoughCounter()


def _name(spec: str) -> str:
    """The model's name from its family on, or empty. A fine-tune names its base first, and its teacher later."""
    # Bedrock and Hugging Face put the maker first, as in `qwen.qwen3-32b` and `deepseek-ai/DeepSeek-V4-Pro`.
    for segment in reversed(re.split(r"/|(?<=[a-z])\.(?=[a-z]{3})", _HOST.sub("", spec))):
        if family := _FAMILY.search(segment):
            return segment[family.start() :]
    return ""
