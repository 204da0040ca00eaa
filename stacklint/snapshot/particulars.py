"""What only the lock needs to know of a target."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class ServerTools:
    """What an MCP server has listed."""

    name: str
    """The server's address or its program, without anything that may be a secret."""
    key: str
    """Differs with its query or its arguments, which may choose the tools."""
    tools: tuple[dict[str, Any], ...] = ()
    instructions: str | None = None
    first_key: str = field(default="", compare=False)
    """The server's key in a lock that an earlier release wrote."""


@dataclass(frozen=True)
class LayerDetail:
    arguments: dict[str, Any] = field(default_factory=dict)
    """As JSON. For the user's own: also the variables and constants that its hooks go by."""
    code: str = ""
    """A digest of the user's code in it, without comments and formatting."""
    stops_calls: bool = False
    """The user's code in the layer can refuse a call, pause or end the turn."""


@dataclass(frozen=True)
class Particulars:
    endpoint: str = ""
    model_settings: dict[str, Any] = field(default_factory=dict)
    layers: dict[str, LayerDetail] = field(default_factory=dict)
    is_forced: bool = False
    """The target did not build it by itself."""
