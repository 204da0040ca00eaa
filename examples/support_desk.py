"""A support desk with a billing specialist. `stacklint check` finds nothing in it."""

from deepagents import HarnessProfile, create_deep_agent, register_harness_profile
from langchain.agents.middleware import ModelRetryMiddleware
from langchain.tools import tool
from langgraph.checkpoint.memory import InMemorySaver


@tool
def lookup_order(order_id: str) -> str:
    """Return the items, the total and the shipping status of one order."""
    return f"Order {order_id}: 2 items, 48.00 EUR, shipped"


@tool
def refund_order(order_id: str, reason: str) -> str:
    """Refund an order in full to the original payment method."""
    return f"Refunded order {order_id}: {reason}"


register_harness_profile(
    "anthropic",
    HarnessProfile(
        excluded_tools=frozenset({"glob", "grep"}),
        tool_description_overrides={"task": "Hand a case to one of these specialists:\n{available_agents}"},
    ),
)

billing = {
    "name": "billing",
    "description": "Settles disputes about charges, and issues refunds.",
    "system_prompt": "Check the order first. Refund it only if it never arrived or was charged twice.",
    "tools": [lookup_order, refund_order],
    "interrupt_on": {"refund_order": True},
}

agent = create_deep_agent(
    model="anthropic:claude-sonnet-4-6",
    system_prompt="You answer customers' questions about their orders. Hand anything about money to billing.",
    tools=[lookup_order],
    subagents=[billing],
    middleware=[ModelRetryMiddleware(max_retries=2)],
    checkpointer=InMemorySaver(),
)
