"""Release 0.1 took `clerk` for a root, and could not give the subagent's hook its context."""

from dataclasses import dataclass

from deepagents import create_deep_agent
from deepagents.backends import FilesystemBackend
from langchain.agents import create_agent
from langchain.agents.middleware import ToolCallLimitMiddleware, before_model, wrap_tool_call
from langchain.messages import ToolMessage
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph

STAFF_TOOLS = {"refund"}


@dataclass
class Context:
    role: str


def refund(order: str) -> str:
    """Pay an order back."""


def may_call(name, role):
    return name not in STAFF_TOOLS or role == "staff"


@wrap_tool_call
def staff_only(request, handler):
    if not may_call(request.tool_call["name"], request.runtime.context.role):
        return ToolMessage("Only staff may.", tool_call_id=request.tool_call["id"])
    return handler(request)


@before_model
def greet(state, runtime):
    runtime.context.role.title()


model = ChatOpenAI(model="gpt-4.1", temperature=0)
clerk = create_agent(model, [refund], system_prompt="Settle it.", middleware=[staff_only])
complaints = StateGraph(MessagesState).add_node("clerk", clerk).add_edge(START, "clerk").compile()
agent = create_deep_agent(
    model,
    system_prompt="Help.",
    middleware=[ToolCallLimitMiddleware(run_limit=5)],
    subagents=[
        {"name": "general-purpose", "description": "Helps.", "system_prompt": "Help.", "middleware": [greet]},
        {"name": "complaints", "description": "Settles complaints.", "runnable": complaints},
    ],
    skills=["/skills/"],
    backend=FilesystemBackend(".", virtual_mode=True),
    context_schema=Context,
)
