"""The public way to count a request."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from stacklint.errors import StacklintError
from stacklint.snapshot import USER, PromptPart, Request
from stacklint.tokens.agent_cost import request_cost
from stacklint.tokens.cost import AgentCost
from stacklint.tokens.deepseek import DeepSeekCounter
from stacklint.tokens.models import counter_for
from stacklint.tokens.tool_lists import read_tools


def count_tokens(
    model: str,
    system: str = "",
    messages: Iterable[str] = (),
    tools: Iterable[Mapping[str, Any]] = (),
    *,
    api: Literal["chat", "responses"] | None = None,
    force_tool: bool = False,
    thinking: bool | None = None,
) -> AgentCost:
    """Count a request offline. `.total` is what the provider would bill as input, and `.accuracy` how far to trust it.

    `model` is a string such as "anthropic:claude-sonnet-4-6". `tools` may be in the form of OpenAI, Anthropic or MCP.
    For OpenAI's models `api` is "responses" by default, as in deepagents. `thinking` matters to DeepSeek and Qwen.
    Without it, Qwen is counted in its default mode, and DeepSeek as thinking only if `api` is "responses".
    """
    if api not in (None, "chat", "responses"):
        raise StacklintError(f'`api` must be "chat" or "responses", not {api!r}')
    texts = [messages] if isinstance(messages, str) else list(messages)
    if not all(isinstance(text, str) for text in (model, system or "", *texts)):
        raise StacklintError("`model`, `system` and each of `messages` must be a string")
    prompt = (PromptPart(USER, system),) if system else ()
    if thinking is None and isinstance(counter_for(model), DeepSeekCounter):
        thinking = api == "responses"
    request = Request(model, api, prompt, read_tools(tools), forces_tool=force_tool, thinking=thinking)
    return request_cost(request, messages=texts)
