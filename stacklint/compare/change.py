"""The result of a comparison."""

from collections.abc import Iterable
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class LockChange:
    kind: str
    """A lasting name, such as `tool-added`."""
    name: str
    message: str
    widens: bool = False
    """The agent can now do something that it could not, or without being asked."""
    diff: tuple[str, ...] = ()
    """The lines of a unified diff, if a text changed."""
    target: str = ""
    route: tuple[str, ...] = ()
    moved: frozenset[int] = frozenset()
    """The indexes of the lines of `diff` whose text has gone to, or come from, another place."""


@dataclass(frozen=True)
class TokenChange:
    target: str
    route: tuple[str, ...]
    before: int
    after: int
    method: str


@dataclass(frozen=True)
class Comparison:
    changes: tuple[LockChange, ...]
    """The changes that widen an agent's powers come first."""
    tokens: tuple[TokenChange, ...]
    agents: int
    targets: tuple[str, ...]
    libraries: tuple[tuple[str, str], ...]
    """The release before and after, where they differ."""
    uncompared: tuple[str, ...] = ()
    """The values in which a change would not show."""


def merged(changes: Iterable[LockChange]) -> dict[LockChange, list[LockChange]]:
    """Each change without its place, and the agents' own copies of it. Subagents repeat most of their parent's."""
    groups: dict[LockChange, list[LockChange]] = {}
    for change in changes:
        groups.setdefault(replace(change, target="", route=()), []).append(change)
    return groups
