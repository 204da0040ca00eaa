"""All that `stacklint tokens` says about one agent, or about one file of tools."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from stacklint.snapshot import Agent, Budget, Request, SentTool
from stacklint.tokens.agent_cost import request_cost
from stacklint.tokens.budget import Overrun, overruns
from stacklint.tokens.conversation import Conversation, conversation_of
from stacklint.tokens.cost import AgentCost
from stacklint.tokens.edits import Reduction, agent_edits, is_users, tool_file_edits
from stacklint.tokens.models import STOCK_MODEL, counter_of
from stacklint.tokens.prices import Price, price_of
from stacklint.tokens.prompt_edits import prompt_edits
from stacklint.tokens.savings import Saving, best_savings
from stacklint.tokens.schema_edits import schema_edits


@dataclass(frozen=True)
class CountOptions:
    models: Sequence[str] = ()
    """The models to count for, in place of the agent's own."""
    method: str = "auto"
    budget: Budget = Budget()


@dataclass(frozen=True)
class Bill:
    """The request, for one model."""

    cost: AgentCost
    window: int | None
    price: Price | None
    savings: Sequence[Saving]
    overruns: Sequence[Overrun]


@dataclass(frozen=True)
class Sheet:
    target: str
    route: tuple[str, ...]
    bills: Sequence[Bill]
    conversation: Conversation | None = None
    """The rehearsed conversation, on the agent's own model."""

    @property
    def title(self) -> str:
        return " -> ".join(self.route)


def agent_sheet(target: str, agent: Agent, request: Request, counting: CountOptions) -> Sheet:
    own_tools = [tool for tool in request.tools if is_users(agent, tool.source)]
    edits = [*agent_edits(agent, request), *prompt_edits(agent, request), *schema_edits(request, own_tools)]
    own = agent.model if "model" not in agent.assumed else None
    windows = dict.fromkeys((own.label, f"{own.provider}:{own.identifier}"), own.window) if own else {}
    models = counting.models or [request.model]
    bills = [_bill(request, model, windows.get(model), edits, counting) for model in models]
    return Sheet(target, agent.route, bills, conversation_of(agent, method=counting.method))


def tool_file_sheet(target: str, tools: tuple[SentTool, ...], counting: CountOptions) -> Sheet:
    request = Request(STOCK_MODEL, None, tools=tools)
    edits = [*tool_file_edits(request), *schema_edits(request, tools)]
    models = counting.models or [request.model]
    return Sheet(target, (target,), [_bill(request, model, None, edits, counting) for model in models])


def _bill(request: Request, model: str, window: int | None, edits: Iterable[Reduction], counting: CountOptions) -> Bill:
    cost = request_cost(request, model=model, method=counting.method)
    price = price_of(model, cost.total)
    savings = best_savings(request, edits, counter_of(request, model, counting.method))
    return Bill(cost, window or (price.window if price else None), price, savings, overruns(cost, counting.budget))
