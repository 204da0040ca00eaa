"""Whose server a chat model talks to."""

import re
from typing import Any
from urllib.parse import urlsplit

from stacklint.snapshot.wire import Host
from stacklint.worker.spy.tree import is_a

_HOSTS: dict[Host, str] = {
    "anthropic": r"api\.anthropic\.com",
    "openai": r"(\w+\.)?api\.openai\.com",
    "deepseek": r"api\.deepseek\.com",
    "google": r"generativelanguage\.googleapis\.com",
    "azure": r".+\.(openai|cognitiveservices|services\.ai|api\.cognitive)\.(azure|microsoft)\.(com|us|cn)",
    "bedrock": r"(.+\.)?bedrock[\w.-]*\.(amazonaws\.com|api\.aws)",
    "vertex": r"([\w-]+-)?aiplatform\.([\w.]+\.)?googleapis\.com",
}
_CLIENTS: tuple[tuple[str, Host, str], ...] = (
    ("AzureChatOpenAI", "azure", "azure_endpoint"),
    ("ChatBedrockConverse", "bedrock", "endpoint_url"),
    ("ChatBedrock", "bedrock", "endpoint_url"),
    ("ChatAnthropicBedrock", "bedrock", ""),
    ("ChatAnthropicMantle", "bedrock", ""),
    ("ChatAnthropicVertex", "vertex", "base_url"),
    ("ChatAnthropic", "anthropic", "anthropic_api_url"),
    ("ChatGoogleGenerativeAI", "google", "base_url"),
)
"""Subclasses first: each client, where it goes by default, and the field that sends it elsewhere."""
_MADE_UP = "placeholder.invalid"


def host_of(model: Any) -> Host | None:
    """None for a gateway, a local server, or a client that we do not know."""
    for class_name, default, field in _CLIENTS:
        if is_a(model, class_name):
            url = getattr(model, field, None)
            return default if not url or _MADE_UP in str(url) else _host_at(str(url))
    if is_a(model, "BaseChatOpenAI"):  # Only its SDK knows, since that reads `OPENAI_BASE_URL` by itself.
        return _host_at(str(getattr(model.root_client or model.root_async_client, "base_url", "")))
    return None


def _host_at(url: str) -> Host | None:
    name = urlsplit(url).hostname or ""
    return next((host for host, pattern in _HOSTS.items() if re.fullmatch(pattern, name)), None)
