"""A tool as it is registered. `SentTool` is the same tool as the provider gets it."""

from dataclasses import dataclass

from stacklint.snapshot.place import Place

USER = "user"
"""The source of a tool from `tools=`, and of the user's part of the prompt."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    source: str
    """`user`, or the name of the middleware that supplies it."""
    identity: int
    """Equal for the same function, within one snapshot."""
    place: Place
    """Where the user made it, or else passed it."""
    argument: Place | None = None
    """Its item in `tools=`."""
    definition: Place | None = None
    """Its function or class, if the user wrote it."""
    is_dict: bool = False
    """Given as a dict: the provider runs it, not the agent."""
    is_middleware: bool = False
    """No tool at all, but a middleware passed in `tools=`."""
