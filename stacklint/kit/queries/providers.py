"""What providers refuse: the one table, with a source for each entry.

What they demand of calls and results is in `snapshot/pairing.py`, where the worker can ask it as it rehearses.
"""

import re
from dataclasses import dataclass
from typing import Literal

from stacklint.snapshot import Agent, Fact, Problem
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
    "top_p",
    "top_k",
    "temperature-with-top_p",
    "top_p-while-thinking",
    "top_k-while-thinking",
    "thinking-budget",
    "budgeted-thinking",
    "adaptive-thinking",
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
    """The one API on which it is confirmed: an `Api`, or `converse`."""
    while_thinking: bool = False
    limit: int = 0
    """0 if none is confirmed."""
    allowed: str = ""
    """A pattern for the names that are accepted."""
    allowed_in_words: str = ""


_PLAIN, _PLAIN_WORDS = r"[A-Za-z0-9_-]+", "ASCII letters, digits, `_` and `-`"
_THINKING = "https://platform.claude.com/docs/en/build-with-claude/extended-thinking/reference"
_GITHUB = "https://github.com"
_SINCE_OPUS_4_7 = r"claude-(opus-4-[78]|(opus|sonnet|fable)-5)"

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
        models=r"^gpt-(5\.[456]|6)(?!\d)",
        api="chat",
    ),
    Refusal("OpenAI", "tools-by-default", f"{_GITHUB}/BerriAI/litellm/pull/34569", r"^gpt-5\.6(?!\d)", api="chat"),
    Refusal("OpenAI", "tools-by-default", f"{_GITHUB}/onyx-dot-app/onyx/issues/15008", r"^gpt-6(?!\d)", api="chat"),
    Refusal("OpenAI", "temperature", f"{_GITHUB}/openai/openai-python/issues/2072", models=r"^o[134](-|$)"),
    Refusal("OpenAI", "top_p", f"{_GITHUB}/lobehub/lobehub/pull/7747", models=r"^o[134](-|$)"),
    Refusal(
        "Bedrock",
        "tool-name",
        "`ToolName` in botocore's model of `bedrock-runtime`",
        api="converse",
        limit=64,
        allowed=_PLAIN,
        allowed_in_words=_PLAIN_WORDS,
    ),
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
    Refusal("Anthropic", "temperature", f"{_GITHUB}/UKGovernmentBEIS/inspect_ai/issues/3721", _SINCE_OPUS_4_7),
    Refusal("Anthropic", "top_p", f"{_GITHUB}/can1357/oh-my-pi/pull/728", _SINCE_OPUS_4_7),
    Refusal("Anthropic", "top_k", f"{_GITHUB}/can1357/oh-my-pi/pull/728", _SINCE_OPUS_4_7),
    Refusal(
        "Anthropic",
        "temperature-with-top_p",
        f"{_GITHUB}/SalesforceAIResearch/MCP-Universe/issues/49",
        models=r"claude-(opus|sonnet|haiku)-4-[156](?!\d)",
    ),
    Refusal("Anthropic", "top_p-while-thinking", f"{_GITHUB}/theopenco/llmgateway/pull/3108", while_thinking=True),
    Refusal(
        "Anthropic",
        "top_k-while-thinking",
        f"{_GITHUB}/quarkiverse/quarkus-langchain4j/issues/1812",
        while_thinking=True,
    ),
    Refusal("Anthropic", "budgeted-thinking", "`ChatAnthropic.thinking` in langchain-anthropic", _SINCE_OPUS_4_7),
    Refusal(
        "Anthropic",
        "adaptive-thinking",
        f"{_GITHUB}/pensarai/apex/pull/890",
        models=r"claude-(3|(opus|sonnet|haiku)-4-([015](?!\d)|2025))",
    ),
    Refusal("Anthropic", "temperature-while-thinking", f"{_GITHUB}/MartialBE/one-hub/issues/529", while_thinking=True),
    Refusal("Anthropic", "thinking-budget", _THINKING, while_thinking=True, limit=1024),
    Refusal("Anthropic", "cache-marks", f"{_GITHUB}/coder/mux/pull/3112", limit=4),
    Refusal("Anthropic", "cache-order", f"{_GITHUB}/headroomlabs-ai/headroom/issues/2939"),
    Refusal(
        "DeepSeek", "tool_choice", f"{_GITHUB}/deepseek-ai/DeepSeek-V3/issues/1376", api="chat", while_thinking=True
    ),
    Refusal(
        "DeepSeek",
        "tool-name",
        f"{_GITHUB}/zed-industries/zed/issues/57531",
        allowed=_PLAIN,
        allowed_in_words=_PLAIN_WORDS,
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
    Refusal("Meta", "tool_choice", f"{_GITHUB}/LiveBench/LiveBench/pull/499"),
    Refusal("Moonshot", "tool_choice", f"{_GITHUB}/can1357/oh-my-pi/issues/1077", api="chat", while_thinking=True),
    Refusal("DashScope", "tool_choice", f"{_GITHUB}/cloudwego/eino/issues/994", api="chat", while_thinking=True),
)

_RULES: dict[str, Refused] = {
    "agent-name-invalid": "agent-name",
    "cache-ttl-out-of-order": "cache-order",
    "forced-tool-choice-refused": "tool_choice",
    "model-setting-refused": "temperature",
    "reasoning-not-sent-back": "dropped-reasoning",
    "response-format-unsupported": "json-schema",
    "too-many-cache-marks": "cache-marks",
    "too-many-tools": "tool-count",
    "tool-name-invalid": "tool-name",
    "tool-schema-unsupported": "top-level-union",
    "tools-need-responses-api": "tools-while-reasoning",
}
"""The rules that rest on the table, each with one of its questions."""

_VENDORS: dict[Host, str] = {
    "openai": "OpenAI",
    "anthropic": "Anthropic",
    "bedrock": "Bedrock",
    "deepseek": "DeepSeek",
    "google": "Gemini",
    "meta": "Meta",
    "moonshot": "Moonshot",
    "dashscope": "DashScope",
}
_OTHERS_ON_AZURE = re.compile(r"deepseek|llama|mistral|grok|phi-|kimi|qwen|cohere|gpt-oss")
_THINKS_BY_DEFAULT = re.compile(r"deepseek-(v4|flash|reasoner)|kimi-k2\.[56]")


def refusal_of(agent: Agent, what: Refused) -> Refusal | None:
    """The entry that holds for the agent's request. A host that we do not know may accept anything."""
    if call := agent.request.call if agent.request else None:
        host, name = call.host, call.name.lower()
    elif agent.model:
        host, name = agent.model.host, agent.model.identifier.lower()
    else:
        return None
    entries = (each for vendor in _vendors(host, name) for each in TABLE if (each.vendor, each.what) == (vendor, what))
    return next((each for each in entries if _is_on_its_api(each, agent) and _holds(each, agent, name)), None)


def gateway_before(agent: Agent, rule: str) -> Problem | None:
    """Why a rule of the table has no verdict on the agent: its requests go to a server that we do not know."""
    if rule not in _RULES or not (agent.knows(Fact.MODEL) and agent.knows(Fact.PAYLOAD)):
        return None
    model = (agent.request and agent.request.call) or agent.model
    if not (
        model and model.gateway and any(each.what == _RULES[rule] and _is_on_its_api(each, agent) for each in TABLE)
    ):
        return None
    return Problem(
        f"what the server at {model.gateway} refuses is not known",
        f'name its provider, or "other", in the settings: `hosts = {{ "{model.gateway}" = "anthropic" }}`',
        model.place,
        kind="gateway",
    )


def _is_on_its_api(entry: Refusal, agent: Agent) -> bool:
    wire = agent.request.wire if agent.request else None
    return entry.api is None or (wire is not None and entry.api == ("converse" if wire.is_converse else wire.api))


def _holds(entry: Refusal, agent: Agent, model: str) -> bool:
    call, wire = (agent.request.call, agent.request.wire) if agent.request else (None, None)
    if entry.while_thinking:
        if wire is None:
            return False
        is_on = wire.thinking.get("type") in ("enabled", "adaptive") or bool(wire.settings.get("enable_thinking"))
        is_unset = not wire.thinking.get("type") and wire.settings.get("reasoning_effort") != "none"
        return is_on or (is_unset and bool(_THINKS_BY_DEFAULT.match(model)))
    accepts = call.accepts.get(entry.what) if call else None
    # A profile tells what the model can do, and a host may refuse that for all its models.
    return bool(re.search(entry.models, model)) if accepts is None or not entry.models else not accepts


def _vendors(host: Host | None, model: str) -> list[str]:
    """A cloud serves several makers' models, by its own rules and then by each maker's."""
    own = [_VENDORS[host]] if host in _VENDORS else []
    if host in ("bedrock", "vertex", "azure") and "claude" in model:
        return [*own, "Anthropic"]
    return ["OpenAI"] if host == "azure" and not _OTHERS_ON_AZURE.search(model) else own
