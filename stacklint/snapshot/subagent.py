"""How a parent declares a subagent."""

from dataclasses import dataclass

from stacklint.snapshot.place import Place


@dataclass(frozen=True)
class Delegation:
    place: Place
    """The spec: a dict, or a call of `SubAgent`."""
    keys: tuple[str, ...]
    description: str | None
    automatic: bool = False
    """The `general-purpose` subagent that deepagents adds by itself."""
    forked: bool = False
