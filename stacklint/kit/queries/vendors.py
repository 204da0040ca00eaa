"""The limits that providers state for tools."""

import re
from dataclasses import dataclass, field

from stacklint.snapshot import Agent
from stacklint.snapshot.request import Api


@dataclass(frozen=True)
class Vendor:
    name: str
    name_pattern: re.Pattern[str]
    characters: str
    max_name_length: int
    max_tools: dict[Api, int] = field(default_factory=dict)
    """Only for the APIs whose limit is confirmed."""


_PLAIN = re.compile(r"[A-Za-z0-9_-]+")
_PLAIN_WORDS = "ASCII letters, digits, `_` and `-`"
_OPENAI = Vendor("OpenAI", _PLAIN, _PLAIN_WORDS, 64, {"chat": 128})
_BY_PROVIDER = {
    "openai": _OPENAI,
    "azure": _OPENAI,
    "anthropic": Vendor("Anthropic", _PLAIN, _PLAIN_WORDS, 128),
    "google_genai": Vendor(
        "Gemini",
        re.compile(r"[A-Za-z_][A-Za-z0-9_.:-]*"),
        "ASCII letters, digits, `_`, `-`, `.` and `:`, starting with a letter or `_`",
        128,
        {"gemini": 512},
    ),
}


def vendor_of(agent: Agent) -> Vendor | None:
    """Whose limits apply to the agent's request. Another server may have any."""
    target = agent.request or agent.model
    return None if target is None or target.custom_endpoint else _BY_PROVIDER.get(target.provider)
