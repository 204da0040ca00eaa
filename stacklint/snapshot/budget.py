"""What the settings allow an agent to cost."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stacklint.snapshot.agent import Agent

LIMITS = ("max_tokens", "max_tool_tokens", "min_cached_share")


@dataclass(frozen=True)
class Budget:
    """The most tokens that an agent's request, and any one of its tools, may cost, and the least that is cached."""

    max_tokens: int | None = None
    max_tool_tokens: int | None = None
    min_cached_share: float | None = None
    named: tuple[tuple[str, "Budget"], ...] = ()
    """The limits of single agents, each by its name or the end of its route."""

    @property
    def needs_conversation(self) -> bool:
        return any(each.min_cached_share is not None for each in (self, *dict(self.named).values()))

    def of(self, agent: "Agent") -> "Budget":
        """The limits that hold for one agent. Of two names that fit it, the longer decides."""
        # A subagent makes too few requests to reach the share of a whole conversation, and a node is not played.
        is_played = not agent.parent_name and agent.kind != "node"
        own = replace(self, named=(), min_cached_share=self.min_cached_share if is_played else None)
        for name, table in sorted(self.named, key=lambda entry: len(entry[0])):
            if agent.is_named(name):
                own = replace(own, **{key: getattr(table, key) for key in LIMITS if getattr(table, key) is not None})
        return own
