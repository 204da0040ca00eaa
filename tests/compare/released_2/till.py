"""Version 2 of the lock held constants as they are written, and of most objects only the class."""

from dataclasses import dataclass
from decimal import Decimal

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, ModelFallbackMiddleware, ToolRetryMiddleware, wrap_tool_call
from langchain.messages import ToolMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

MAX_CENTS = 500
MAX_EUROS = Decimal("5")
BLOCKED = []
BLOCKED.append("wipe")
SHOP = {"type": "mcp", "server_label": "shop", "server_url": "https://shop.example/mcp", "require_approval": "always"}


@dataclass
class Rules:
    max_items: int


class Ceiling(AgentMiddleware):
    def __init__(self, limit, headers):
        self.limit, self.headers = limit, headers

    def wrap_tool_call(self, request, handler):
        cents = request.tool_call["args"]["cents"]
        if cents > min(self.limit, MAX_CENTS, MAX_EUROS * 100) or request.tool_call["name"] in BLOCKED:
            return ToolMessage("Too much.", tool_call_id=request.tool_call["id"])
        return handler(request)


def counting(rules):
    @wrap_tool_call
    def count(request, handler):
        assert len(request.state["messages"]) < rules.max_items
        return handler(request)

    return count


def refund(cents: int) -> str:
    """Pay back."""


agent = create_agent(
    ChatOpenAI(model="gpt-4.1", temperature=0, streaming=True, use_responses_api=True),
    [refund, SHOP],
    middleware=[
        Ceiling(Decimal("400"), {"X-Team": "till"}),
        counting(Rules(90)),
        ToolRetryMiddleware(retry_on=lambda error: "busy" in str(error)),
        ModelFallbackMiddleware(ChatOpenAI(model="gpt-4.1-mini", temperature=1)),
    ],
    checkpointer=InMemorySaver(),
)
