"""What the source of a target shows, where its run stopped short."""

from dataclasses import dataclass, field

from stacklint.snapshot.agent import Agent
from stacklint.snapshot.problem import Crash


@dataclass(frozen=True)
class Unrun:
    holders: tuple[Agent, ...] = ()
    """No real agents: each holds one middleware that no built agent has, and all else about it is unknown."""
    crashes: tuple[Crash, ...] = ()
    """What the imports of the agent libraries would raise."""
    exports: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The names that can be imported from the installed libraries' modules."""
