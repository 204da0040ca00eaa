"""All that `stacklint tokens` says about one agent, or about one file of tools."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from stacklint.snapshot import Agent, Budget, Request, SentTool, Snapshot
from stacklint.tokens.agent_cost import request_cost
from stacklint.tokens.authors import is_users
from stacklint.tokens.budget import Overrun, Shortfall, overruns, shortfall
from stacklint.tokens.conversation import Conversation, conversation_of
from stacklint.tokens.cost import AgentCost
from stacklint.tokens.deferring import deferrals
from stacklint.tokens.edits import Reduction, agent_edits, tool_file_edits
from stacklint.tokens.models import STOCK_MODEL, counter_of
from stacklint.tokens.prices import CALLS, Price, price_of
from stacklint.tokens.prompt_edits import prompt_edits
from stacklint.tokens.savings import Rates, Saving, best_savings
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
    conversation: Conversation | None = None
    """The rehearsed conversation of a root agent."""
    shortfall: Shortfall | None = None


@dataclass(frozen=True)
class Sheet:
    target: str
    route: tuple[str, ...]
    bills: Sequence[Bill]

    @property
    def title(self) -> str:
        return " -> ".join(self.route)


def agent_sheets(snapshot: Snapshot, counting: CountOptions) -> Iterator[Sheet]:
    """One for each agent whose request was captured, parents first."""
    for root in (*snapshot.roots, *snapshot.node_agents):
        models: Sequence[str | None] = counting.models or (None,)
        played = {model: conversation_of(root, model=model, method=counting.method) for model in models}
        for agent in root.walk():
            if agent.request:
                yield _agent_sheet(snapshot, agent, agent.request, played, counting)


def _agent_sheet(
    snapshot: Snapshot,
    agent: Agent,
    request: Request,
    played: Mapping[str | None, Conversation | None],
    counting: CountOptions,
) -> Sheet:
    own_tools = [tool for tool in request.tools if is_users(agent, tool.source)]
    edits = [*agent_edits(agent, request, snapshot), *deferrals(agent, request, snapshot)]
    edits += [*prompt_edits(agent, request), *schema_edits(request, own_tools)]
    own = agent.model if "model" not in agent.assumed else None
    windows = dict.fromkeys((own.label, f"{own.provider}:{own.identifier}"), own.window) if own else {}
    counting, bills = replace(counting, budget=counting.budget.of(agent)), []
    least = counting.budget.min_cached_share
    for model, conversation in played.items():
        bill = _bill(request, model or request.model, edits, counting, _rates(conversation, agent.route))
        bills.append(
            replace(
                bill,
                window=windows.get(bill.cost.model) or bill.window,
                conversation=None if agent.parent_name else conversation,
                shortfall=shortfall(conversation, agent.route, least) if conversation else None,
            )
        )
    return Sheet(snapshot.target, agent.route, bills)


def _rates(conversation: Conversation | None, agent: tuple[str, ...]) -> Rates:
    if conversation is None or conversation.dollars is None or not conversation.has_share(agent):
        return Rates()
    return Rates(None, conversation.rates.get((agent, "tools"), 0), conversation.rates.get((agent, "prompt"), 0))


def tool_file_sheet(target: str, tools: tuple[SentTool, ...], counting: CountOptions) -> Sheet:
    request = Request(STOCK_MODEL, None, tools=tools)
    edits = [*tool_file_edits(request), *schema_edits(request, tools)]
    models = counting.models or [request.model]
    return Sheet(target, (target,), [_bill(request, model, edits, counting, Rates()) for model in models])


def _bill(request: Request, model: str, edits: Iterable[Reduction], counting: CountOptions, rates: Rates) -> Bill:
    cost = request_cost(request, model=model, method=counting.method)
    price = price_of(model, cost.total)
    rates = replace(rates, call=price.uncached / CALLS / cost.total) if price and cost.total else rates
    savings = best_savings(request, edits, counter_of(request, model, counting.method), rates)
    return Bill(cost, price.window if price else None, price, savings, overruns(cost, counting.budget))
