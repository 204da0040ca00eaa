"""What a team demands of its agents, and what became of each call that was tried."""

import fnmatch
from dataclasses import dataclass
from typing import Literal

from stacklint.snapshot.place import Place
from stacklint.snapshot.problem import Problem
from stacklint.snapshot.source import Source

ANY_NAME = "*"
"""The tool of a trial that stands for all the tools of an agent that cannot be looked into."""

Reach = Literal["refused", "pauses", "runs"]
REACHES: tuple[Reach, ...] = ("refused", "pauses", "runs")
"""How far a call can get, from the narrowest to the widest."""
Outcome = Literal["runs", "pauses", "refused", "sometimes", "absent", "unknown"]
"""`sometimes`: it depends on the arguments of the call."""


@dataclass(frozen=True)
class Trial:
    """A tool, called by one agent's model after the user has spoken to the root."""

    tool: str
    reached: Reach | None = None
    """The furthest that any call got. None if it could not be tried."""
    at_most: Reach = "runs"
    """The furthest that a call may get, whatever its arguments."""
    varies: bool = False
    """Another call may fare better or worse."""
    doubt: Problem | None = None
    """Why `at_most` is more than `reached`."""
    arguments: str = ""
    """The arguments with which a call got furthest, as JSON, if that depends on them."""
    call: str | None = None
    """The arguments as JSON, if the trial is about one call and not about every call of the tool."""
    others: tuple[Reach, ...] = ()
    """How far the calls got that fell short of `reached`."""

    @property
    def outcome(self) -> Outcome:
        return "unknown" if self.reached is None else "sometimes" if self.varies else self.reached


@dataclass(frozen=True)
class Demand:
    """One entry of `approve`, `require` or `deny`."""

    kind: Literal["approve", "require", "deny"]
    pattern: str
    place: Place
    arguments: str | None = None
    """The arguments as JSON, if the entry is about one call and not about every call of the tool."""

    @property
    def is_glob(self) -> bool:
        return is_glob(self.pattern)

    @property
    def unmatched(self) -> str:
        """How both the note and the finding begin, if the entry covers no tool."""
        return f"`{self.pattern}` in `{self.kind}` matches no tool"

    def covers(self, tool: str) -> bool:
        return fnmatch.fnmatchcase(tool, self.pattern)


@dataclass(frozen=True)
class Policy:
    demands: tuple[Demand, ...] = ()
    source: Source | None = None
    """The file of settings."""
    known_tools: tuple[str, ...] = ()
    """The tools that the target has in any scenario."""


def is_glob(pattern: str) -> bool:
    return any(mark in pattern for mark in "*?[")
