"""What only the lock needs to know of a target."""

from dataclasses import dataclass, field
from typing import Any

# What a structure holds beside the user's own keys and values.
CLASS, CODE = "<class>", "<code>"
ENVIRONMENT = "<the whole environment>"
ASKS = "<asks for approval itself>"
SCOPED_BY = "<namespace goes by>"
REACHED_FROM = "reached_from"
OPAQUE = "<opaque "
"""The start of what stands for a value that could not be looked into."""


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
    """As JSON."""
    code: str = ""
    """A digest of the user's code in it, without comments and formatting."""
    stops_calls: bool = False
    """The user's code in the layer can refuse a call, pause or end the turn."""
    reads: dict[str, Any] = field(default_factory=dict)
    """The attributes, closure variables, constants and files that the user's code in it goes by, as JSON."""


@dataclass(frozen=True)
class Particulars:
    endpoint: str = ""
    model_settings: dict[str, Any] = field(default_factory=dict)
    layers: dict[str, LayerDetail] = field(default_factory=dict)
    is_forced: bool = False
    """The target did not build it by itself."""
    structures: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The other settings: of `agent`, and of each `tool NAME`, `gate TOOL`, `backend ROUTE` and `routes ROUTE`."""
    version_2: "Particulars | None" = None
    """The model's settings and the layers, as version 2 of the lock holds them."""
