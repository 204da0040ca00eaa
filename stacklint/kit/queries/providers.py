"""What providers refuse: the one table, with a source for each entry.

What they demand of calls and results is in `snapshot/pairing.py`, where the worker can ask it as it rehearses.
"""

import re
from dataclasses import dataclass
from typing import Literal

from stacklint.snapshot import Agent
from stacklint.snapshot.wire import Host

Refused = Literal[
    "tool-name",
    "tool-count",
    "top-level-union",
    "agent-name",
    "json-schema",
    "tool_choice",
    "temperature",
    "temperature-while-thinking",
    "thinking-budget",
    "cache-marks",
    "cache-order",
    "tools-while-reasoning",
    "tools-by-default",
    "dropped-reasoning",
]


@dataclass(frozen=True)
class Refusal:
    vendor: str
    what: Refused
    source: str
    """A provider's page, a client's code, or a report that quotes the error."""
    models: str = ""
    """A pattern for the models that refuse it. What the installed client or the model's profile says comes first."""
    api: str | None = None
    """The one API on which it is confirmed."""
    while_thinking: bool = False
    limit: int = 0
    allowed: str = ""
    """A pattern for the names that are accepted."""
    allowed_in_words: str = ""


_PLAIN, _PLAIN_WORDS = r"[A-Za-z0-9_-]+", "ASCII letters, digits, `_` and `-`"
_THINKING = "https://platform.claude.com/docs/en/build-with-claude/extended-thinking/reference"
_GITHUB = "https://github.com"

TABLE = (
    Refusal(
        "OpenAI",
        "tool-name",
        "`FunctionDefinition.name` in OpenAI's SDK",
        limit=64,
        allowed=_PLAIN,
        allowed_in_words=_PLAIN_WORDS,
    ),
    Refusal("OpenAI", "tool-count", f"{_GITHUB}/vishalmysore/Tools4AI/issues/16", api="chat", limit=128),
    Refusal(
        "OpenAI", "agent-name", f"{_GITHUB}/langchain-ai/langchain/issues/35054", api="chat", allowed=r"[^\s<|\\/>]+"
    ),
    Refusal(
        "OpenAI",
        "tools-while-reasoning",
        f"{_GITHUB}/openai/openai-openapi/issues/541",
        models=r"^gpt-5\.[456](?!\d)",
        api="chat",
    ),
    Refusal("OpenAI", "tools-by-default", f"{_GITHUB}/BerriAI/litellm/pull/34569", r"^gpt-5\.6(?!\d)", api="chat"),
    Refusal(
        "Anthropic",
        "tool-name",
        "`BetaManagedAgentsCustomToolParams.name` in Anthropic's SDK",
        limit=128,
        allowed=_PLAIN,
        allowed_in_words=_PLAIN_WORDS,
    ),
    Refusal("Anthropic", "top-level-union", "`ChatAnthropic.bind_tools` in langchain-anthropic"),
    Refusal(
        "Anthropic",
        "tool_choice",
        "the list of such models in langchain-anthropic",
        models=r"claude-(fable-5-[12]|mythos-5-2|(opus|sonnet)-5-[56])",
    ),
    Refusal(
        "Anthropic",
        "temperature",
        f"{_GITHUB}/UKGovernmentBEIS/inspect_ai/issues/3721",
        models=r"claude-(opus-4-[78]|(opus|sonnet|fable)-5)",
    ),
    Refusal("Anthropic", "temperature-while-thinking", f"{_GITHUB}/MartialBE/one-hub/issues/529", while_thinking=True),
    Refusal("Anthropic", "thinking-budget", _THINKING, while_thinking=True, limit=1024),
    Refusal("Anthropic", "cache-marks", f"{_GITHUB}/coder/mux/pull/3112", limit=4),
    Refusal("Anthropic", "cache-order", f"{_GITHUB}/headroomlabs-ai/headroom/issues/2939"),
    Refusal(
        "DeepSeek", "tool_choice", f"{_GITHUB}/deepseek-ai/DeepSeek-V3/issues/1376", api="chat", while_thinking=True
    ),
    Refusal("DeepSeek", "json-schema", f"{_GITHUB}/llm-exe/llm-exe/issues/662", api="chat"),
    Refusal(
        "DeepSeek",
        "dropped-reasoning",
        f"{_GITHUB}/danny-avila/LibreChat/issues/12836",
        api="chat",
        while_thinking=True,
    ),
    Refusal(
        "Gemini",
        "tool-name",
        "`FunctionDeclaration.name` in Google's SDK",
        limit=128,
        allowed=r"[A-Za-z_][A-Za-z0-9_.:-]*",
        allowed_in_words="ASCII letters, digits, `_`, `-`, `.` and `:`, starting with a letter or `_`",
    ),
    Refusal("Gemini", "tool-count", f"{_GITHUB}/google-gemini/gemini-cli/issues/19083", api="gemini", limit=512),
)

_VENDORS: dict[Host, str] = {"openai": "OpenAI", "anthropic": "Anthropic", "deepseek": "DeepSeek", "google": "Gemini"}
_OTHERS_ON_AZURE = re.compile(r"deepseek|llama|mistral|grok|phi-|kimi|qwen|cohere|gpt-oss")
_THINKS_BY_DEFAULT = re.compile(r"deepseek-(v4|flash|reasoner)")


def refusal_of(agent: Agent, what: Refused) -> Refusal | None:
    """The entry that holds for the agent's request. A host that we do not know may accept anything."""
    call, wire = (agent.request.call, agent.request.wire) if agent.request else (None, None)
    if call:
        host, name = call.host, call.name.lower()
    elif agent.model:
        host, name = agent.model.host, agent.model.identifier.lower()
    else:
        return None
    entry = next((each for each in TABLE if (each.vendor, each.what) == (_vendor(host, name), what)), None)
    if entry is None or (entry.api and (wire is None or wire.api != entry.api)):
        return None
    if entry.while_thinking:
        kind = wire.thinking.get("type") if wire else "disabled"
        by_default = kind is None and wire and wire.settings.get("reasoning_effort") != "none"
        return entry if kind in ("enabled", "adaptive") or (by_default and _THINKS_BY_DEFAULT.match(name)) else None
    accepts = call.accepts.get(what) if call else None
    return entry if (re.search(entry.models, name) if accepts is None else not accepts) else None


def _vendor(host: Host | None, model: str) -> str | None:
    """A cloud serves several makers' models, each by its maker's rules."""
    if host in ("bedrock", "vertex", "azure") and "claude" in model:
        return "Anthropic"
    if host == "azure":
        return None if _OTHERS_ON_AZURE.search(model) else "OpenAI"
    return _VENDORS.get(host) if host else None
