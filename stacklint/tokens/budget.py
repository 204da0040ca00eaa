"""What in a request costs more than the user allows."""

from dataclasses import dataclass

from stacklint.snapshot import Budget
from stacklint.tokens.cost import AgentCost, ToolCost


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


def overruns(cost: AgentCost, budget: Budget) -> list[Overrun]:
    found = []
    if budget.max_tokens is not None and cost.total > budget.max_tokens:
        found.append(Overrun(cost.total, budget.max_tokens))
    if (limit := budget.max_tool_tokens) is not None:
        found += [Overrun(tool.total, limit, tool) for tool in cost.tools if tool.total > limit]
    return found
