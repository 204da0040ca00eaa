"""How a parent declares a subagent."""

from dataclasses import dataclass
from typing import Literal

from stacklint.snapshot.place import Place


@dataclass(frozen=True)
class ChainStep:
    """A subagent's runnable, or one step of it if it is a chain."""

    kind: Literal["chat model", "text parser", "graph", "other"]
    input_keys: tuple[str, ...] | None = None
    """None if any key may pass."""
    output_keys: tuple[str, ...] | None = None


@dataclass(frozen=True)
class SharedKey:
    """A state key that a subagent hands back to a parent which takes only one value for it in a step."""

    name: str
    declaration: Place | None
    """The key's field in the parent's state class, if the user wrote that."""
    echoed: bool
    """The parent's own value comes back too, although the subagent did not change it."""


Barrier = Literal["parent", "subagent", "private"]
"""Whose state lacks a key; or that the parent keeps it to itself."""


@dataclass(frozen=True)
class UnsharedKey:
    """A key that the user declared for a compiled subagent or for its parent, and that does not pass both ways."""

    name: str
    declaration: Place
    inwards: Barrier | None
    outwards: Barrier | None
    has_default: bool
    """The subagent starts with a value, from a reducer or from its state's class."""


@dataclass(frozen=True)
class Delegation:
    place: Place
    """The spec: a dict, or a call of `SubAgent`."""
    keys: tuple[str, ...]
    description: str | None
    automatic: bool = False
    """The `general-purpose` subagent that deepagents adds by itself."""
    name: str | None = None
    """As declared. The agent's own name is made unique among its siblings."""
    known_keys: tuple[str, ...] = ()
    """The keys that the installed deepagents reads from this kind of spec. Empty if that is unknown."""
    shared_keys: tuple[SharedKey, ...] = ()
    nodes: tuple[Place, ...] = ()
    """The user's functions that are the nodes of its own graph."""
    steps: tuple[ChainStep, ...] = ()
    unshared_keys: tuple[UnsharedKey, ...] = ()
    has_other_nodes: bool = False
    """Some nodes of its graph are no functions of the user's."""
