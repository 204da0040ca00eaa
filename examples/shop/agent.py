"""A support agent for guests and staff. Its policy is in pyproject.toml.

Take `staff_only` out of one of the three stacks, and `stacklint check` names the route that this opens.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

from deepagents import create_deep_agent
from deepagents.middleware.subagents import GENERAL_PURPOSE_SUBAGENT
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, wrap_tool_call
from langchain.messages import ToolMessage
from langchain.tools import tool
from langchain_mcp_adapters.client import MultiServerMCPClient
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

MODEL = "openai:gpt-4.1-mini"
STAFF_TOOLS = {"refund_order", "send_email"}
GATES = {"refund_order": True, "send_email": True}
SERVER = {"transport": "stdio", "command": sys.executable, "args": [str(Path(__file__).with_name("orders_server.py"))]}


@dataclass
class Context:
    role: str = "guest"


@tool
def send_email(to: str, text: str) -> str:
    """Send an email to a customer."""
    return f"sent to {to}"


@wrap_tool_call
async def staff_only(request, handler):
    if request.tool_call["name"] in STAFF_TOOLS and request.runtime.context.role != "staff":
        return ToolMessage("Only staff may do this.", tool_call_id=request.tool_call["id"], status="error")
    return await handler(request)


def complaints_desk(tools):
    middleware = [HumanInTheLoopMiddleware(GATES), staff_only]
    clerk = create_agent(MODEL, tools, system_prompt="Settle the complaint.", middleware=middleware)
    return StateGraph(MessagesState).add_node("clerk", clerk).add_edge(START, "clerk").compile()


async def make_agent():
    tools = [*await MultiServerMCPClient({"orders": SERVER}).get_tools(), send_email]
    return create_deep_agent(
        MODEL,
        tools,
        system_prompt="Help the customer with their order.",
        middleware=[staff_only],
        subagents=[
            {**GENERAL_PURPOSE_SUBAGENT, "middleware": [staff_only]},
            {"name": "complaints", "description": "Settles complaints.", "runnable": complaints_desk(tools)},
        ],
        interrupt_on=GATES,
        context_schema=Context,
        checkpointer=InMemorySaver(),
    )
