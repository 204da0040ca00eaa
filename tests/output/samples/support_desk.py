"""The agent in docs/report.png."""

from deepagents import create_deep_agent
from langchain.agents.middleware import AgentMiddleware
from langgraph.checkpoint.memory import InMemorySaver


def find_order(order_id: str) -> str:
    """Look up an order, with its items, payments and delivery status."""


def refund(order_id: str, cents: int) -> str:
    """Pay money back to the customer."""


class AuditLog(AgentMiddleware):
    def wrap_tool_call(self, request, handler):
        return handler(request)

    async def awrap_tool_call(self, request, handler):
        return await handler(request)


billing = {
    "name": "billing",
    "description": "Settles disputes about invoices and payments.",
    "system_prompt": "You settle billing disputes.",
    "model": "openai:gpt-5.1",
    "interrupt_on": {},
}

agent = create_deep_agent(
    name="support",
    model="anthropic:claude-sonnet-4-6",
    system_prompt="You answer customers' questions about their orders.\nRefund only what was paid.",
    tools=[find_order, refund],
    middleware=[AuditLog()],
    subagents=[billing],
    interrupt_on={"refund": True},
    checkpointer=InMemorySaver(),
)
