"""The parts of a request by which a provider accepts or refuses it, and who chose them."""

from dataclasses import dataclass, field
from typing import Any, Literal

from stacklint.snapshot.place import Place
from stacklint.snapshot.problem import Crash

Api = Literal["messages", "chat", "responses", "gemini"]
Host = str
"""A provider's server, by the name that `worker/providers` gives it: `anthropic`, `azure`, `bedrock` and so on."""
HOSTS = (
    "anthropic", "azure", "bedrock", "dashscope", "deepseek", "google", "groq", "meta", "mistral", "moonshot", "openai",
    "openrouter", "vertex",
)  # fmt: skip
OTHER_HOST = "other"
"""In the `hosts` setting: a server that goes by no provider's rules."""


@dataclass(frozen=True)
class CacheMark:
    section: Literal["tools", "system", "messages", "request"]
    ttl: str
    place: Place | None
    """The prompt, tool, model or middleware that brings it. None for a default middleware's."""


@dataclass(frozen=True)
class Wire:
    """What the model's client would put in the body. Bedrock's Converse is given in Anthropic's terms."""

    api: Api
    settings: dict[str, Any] = field(default_factory=dict)
    """Whichever the body has of `temperature`, `top_p`, `top_k`, `max_tokens`, `thinking`, `enable_thinking`,
    `reasoning_effort`, `betas` and `response_format`. Of the last, only the type."""
    forces_tool: bool = False
    cache_marks: tuple[CacheMark, ...] = ()
    """In the order in which the provider reads them."""
    dropped_tools: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The schema of each tool that the client left out, by name."""
    reply_name: str | None = None
    """The `name` with which a reply of this agent is sent back in the next request."""
    returns_reasoning: bool = False
    """A reply's `reasoning_content` is sent back in the next request."""
    is_converse: bool = False

    @property
    def thinking(self) -> dict[str, Any]:
        thinking = self.settings.get("thinking")
        return thinking if isinstance(thinking, dict) else {}


@dataclass(frozen=True)
class ModelCall:
    """The model that gets a request, which a wrapper may have swapped or given more settings."""

    name: str
    place: Place
    host: Host | None = None
    """None for a server that we do not know."""
    accepts: dict[str, bool] = field(default_factory=dict)
    """What its client or its profile says of `temperature` and of a forced `tool_choice`, where they know."""
    replies_in_blocks: bool = False
    """Even a reply of plain text has a list as its `content`, whatever the request holds."""
    setters: dict[str, str] = field(default_factory=dict)
    """The wrapper that last changed `model`, `tool_choice`, `response_format`, or a key of `model_settings`."""
    lost_arguments: tuple[str, ...] = ()
    """What `bind` or `bind_tools` gave the model, and the request lacks."""
    lost_tools: tuple[str, ...] = ()
    refused_setting: tuple[str, Crash] | None = None
    """A setting on which the client raises, whatever else the request holds."""
    gateway: str | None = None
    """See `Model`."""
