"""Small projects with a `refund` tool, for tests of a policy."""

COMMON = """
import os
from deepagents import FilesystemPermission, create_deep_agent
from deepagents.backends import StateBackend
from deepagents.backends.protocol import SandboxBackendProtocol
from deepagents.middleware import FilesystemMiddleware, SubAgentMiddleware
from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import *
from langchain.chat_models import init_chat_model
from langchain.messages import ToolMessage
from langchain.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, create_react_agent, tools_condition

M = init_chat_model("openai:gpt-4.1")

@tool
def refund(order: str) -> str:
    "Refund."
    return "done"

SUB = dict(name="billing", description="Bills.", system_prompt="Bill.", tools=[refund], model=M)
RULES = [FilesystemPermission(["write"], ["/secrets/**"], "deny")]

def loop(*tools):
    model = M.bind_tools(tools)
    builder = StateGraph(MessagesState).add_node("chat", lambda state: {"messages": [model.invoke(state["messages"])]})
    builder.add_node("tools", ToolNode(tools)).add_edge(START, "chat")
    return builder.add_conditional_edges("chat", tools_condition)
"""
IMPORTS = "from common import *\nfrom deepagents import create_deep_agent\nfrom langchain.agents import create_agent\n"
APPROVE = '[tool.stacklint.policy]\napprove = ["refund"]'
DENY = '[tool.stacklint.policy]\ndeny = ["refund"]'


def pair(template, wrong, right, settings=APPROVE):
    return settings, *({"agent.py": template.format(each)} for each in (wrong, right))


def check(project, settings, files):
    project.write("common.py", COMMON)
    project.write("pyproject.toml", settings)
    for name, text in files.items():
        project.write(name, IMPORTS + text if name.endswith(".py") else text)
    return project.run("check", "--select", "policy")
