"""What in a request costs more than the user allows."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from stacklint.snapshot import Budget
from stacklint.tokens.cost import AgentCost, ToolCost
from stacklint.wording import did_you_mean, listed

if TYPE_CHECKING:
    from stacklint.tokens.conversation import Conversation


@dataclass(frozen=True)
class Overrun:
    tokens: int
    limit: int
    tool: ToolCost | None = None
    """None if the whole request is over its budget."""

    @property
    def setting(self) -> str:
        return "max-tool-tokens" if self.tool else "max-tokens"

    def message(self, agent: str) -> str:
        subject = f"the tool `{self.tool.name}`" if self.tool else f"`{agent}`"
        return f"{subject} costs {self.tokens:,} tokens on every call, and `{self.setting}` is {self.limit:,}"


@dataclass(frozen=True)
class Shortfall:
    share: float
    least: float

    def message(self, agent: str) -> str:
        percent = math.floor(self.share * 1_000) / 10  # Rounded up, it could read as enough.
        return f"`{agent}` reads {percent:g}% of its input from the cache, and `min-cached-share` is {self.least:g}"


def shortfall(conversation: "Conversation", agent: tuple[str, ...], least: float | None) -> Shortfall | None:
    share = conversation.share_of(agent)
    return Shortfall(share, least) if least and conversation.has_share(agent) and share < least else None


def unmatched_note(name: str, agents: Iterable[str]) -> str:
    known = list(dict.fromkeys(agents))
    return f"the budget `{name}` matches no agent; {did_you_mean(name, known, f'there are {listed(known)}')}"


def overruns(cost: AgentCost, budget: Budget) -> list[Overrun]:
    found = []
    if budget.max_tokens is not None and cost.total > budget.max_tokens:
        found.append(Overrun(cost.total, budget.max_tokens))
    if (limit := budget.max_tool_tokens) is not None:
        found += [Overrun(tool.total, limit, tool) for tool in cost.tools if tool.total > limit]
    return found
