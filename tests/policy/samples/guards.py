"""One agent for each way of holding a refund back, or of failing to."""

from dataclasses import dataclass

from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    HumanInTheLoopMiddleware,
    after_model,
    before_agent,
    wrap_model_call,
    wrap_tool_call,
)
from langchain.messages import ToolMessage
from langchain.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

MODEL = "openai:gpt-4.1-mini"
refunds = []


@dataclass
class Context:
    role: str = "guest"


@tool
def refund(order: str, amount: int) -> str:
    """Refund an order."""
    refunds.append(amount)
    return "refunded"


@tool("refund")
def asking_refund(order: str, amount: int) -> str:
    """Refund an order."""
    if not interrupt({"order": order}):
        return "declined"
    refunds.append(amount)
    return "refunded"


@tool
def lookup(query: str) -> str:
    """Find an order."""
    return "found"


def refusal(request):
    return ToolMessage("not allowed", tool_call_id=request.tool_call["id"], status="error")


@wrap_tool_call
def staff_only(request, handler):
    name, args = request.tool_call["name"], request.tool_call["args"]
    if name == "lookup" and "*" in args["query"]:
        return refusal(request)
    if name == "refund" and request.runtime.context.role == "guest":
        return ToolMessage(f"not allowed: {args}", tool_call_id=request.tool_call["id"])
    return handler(request)


class Raising(AgentMiddleware):
    def wrap_tool_call(self, request, handler):
        self.require_staff(request.runtime.context)
        return handler(request)

    def require_staff(self, context):
        if context.role == "guest":
            raise PermissionError("staff only")


@wrap_model_call
def hide(request, handler):
    return handler(request.override(tools=[each for each in request.tools if each.name != "refund"]))


@wrap_tool_call
def ask(request, handler):
    answer = interrupt({"args": request.tool_call["args"]})
    return handler(request) if answer == "go ahead" else refusal(request)


@wrap_tool_call
def ask_afterwards(request, handler):
    result = handler(request)
    interrupt("was that right?")
    return result


@wrap_tool_call
def ask_if_large(request, handler):
    if request.tool_call["args"]["amount"] > 100:
        interrupt("a large refund")
    return handler(request)


@wrap_tool_call
def known_orders(request, handler):
    is_known = request.tool_call["args"]["order"].startswith("A-")
    if is_known:
        return handler(request)
    return refusal(request)


@wrap_tool_call
def no_billing(request, handler):
    if request.tool_call["name"] == "task" and request.tool_call["args"]["subagent_type"] == "billing":
        return refusal(request)
    return handler(request)


@after_model(can_jump_to=["end"])
def end_the_turn(state, runtime):
    if runtime.context.role == "guest" and state["messages"][-1].tool_calls:
        return {"jump_to": "end"}
    return None


@before_agent
def ask_for_a_name(state, runtime):
    interrupt("who is this?")


def plain(name, *middleware, tools=(refund, lookup), **more):
    return create_agent(
        MODEL, tools, middleware=middleware, context_schema=Context, checkpointer=InMemorySaver(), name=name, **more
    )


def deep(name, billing, **more):
    spec = {"name": "billing", "description": "Refunds.", **billing}
    return create_deep_agent(
        MODEL, subagents=[spec], context_schema=Context, checkpointer=InMemorySaver(), name=name, **more
    )


def review(state):
    interrupt("start?")


def workflow(*middleware, first=None):
    graph = StateGraph(MessagesState)
    graph.add_node("clerk", create_agent(MODEL, [refund], middleware=middleware))
    if first:
        graph.add_node("first", first).add_edge("first", "clerk")
    return {"runnable": graph.add_edge(START, "first" if first else "clerk").compile()}


def gate():
    return HumanInTheLoopMiddleware({"refund": True})


spec = {"system_prompt": "Refund.", "tools": [refund]}
agents = [
    plain("open"),
    plain("hidden", hide),
    plain("gated", gate()),
    plain("guarded", staff_only),
    plain("gated_and_guarded", gate(), staff_only),
    plain("raising", Raising()),
    plain("ended", end_the_turn),
    plain("asking_hook", ask),
    plain("asking_body", tools=[asking_refund]),
    plain("asking_late", ask_afterwards),
    plain("asking_early", ask_for_a_name),
    plain("breakpoint", interrupt_before=["tools"]),
    plain("large_only", ask_if_large),
    plain("known_only", known_orders),
    deep("uninherited", spec, middleware=[staff_only]),
    deep("own_guard", spec | {"middleware": [staff_only]}),
    deep("task_refused", spec, middleware=[no_billing]),
    deep("task_gated", spec, interrupt_on={"task": True}),
    deep("in_graph", workflow(), interrupt_on={"refund": True}),
    deep("guarded_in_graph", workflow(staff_only)),
    deep("reviewed_graph", workflow(first=review)),
]
