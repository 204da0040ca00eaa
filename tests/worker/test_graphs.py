"""The user's own graphs: what is captured of them, and what becomes of one that cannot be built."""

import pytest

import stacklint

HEAD = """
import operator
from typing import Annotated, TypedDict
from langchain.agents import create_agent
from langchain.chat_models import init_chat_model
from langchain.tools import tool
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, create_react_agent, tools_condition
from langgraph.types import Command, interrupt

model = init_chat_model("openai:gpt-4.1")

@tool
def refund(order: str) -> str:
    "Refund an order."
    raise SystemExit("the body has run")

def clerk(state: MessagesState):
    return {"messages": [model.bind_tools([refund]).invoke([("system", "You are a clerk."), *state["messages"]])]}

def loop(name, tools=ToolNode([refund]), review=None, **options):
    builder = StateGraph(MessagesState).add_node(name, clerk).add_node("tools", tools)
    builder.add_edge(START, name).add_edge("tools", name)
    if review:
        builder.add_node("review", review).add_edge("review", "tools")
    builder.add_conditional_edges(name, tools_condition, {"tools": "review" if review else "tools", END: END})
    return builder.compile(name=f"{name} graph", **options)
"""
AGENT = 'from langchain.agents import create_agent\nagent = create_agent("openai:gpt-4.1")'


def test_a_graph_is_shown_with_its_parts_and_with_the_agents_in_it(project):
    source = """
class State(MessagesState):
    notes: Annotated[list, operator.add]
writer = create_agent(model, name="writer")
desk = StateGraph(State).add_node("inner", loop("clerk")).add_node("write", lambda state: writer.invoke(state))
desk = desk.add_edge(START, "inner").add_edge("inner", "write").compile()
"""
    project.write("agent.py", HEAD + source)

    inner, desk = project.json("show", "agent.py")["graphs"]

    assert [(node["name"], node["runs"]) for node in desk["nodes"]] == [
        ("inner", ["clerk graph"]),
        ("write", ["writer"]),
    ]
    assert desk["state"] == {"messages": "add_messages", "notes": "operator.add"}
    assert inner["routers"][0]["to"] == {'"tools"': "tools", '"__end__"': "__end__"}
    assert project.run("show", "agent.py").stdout.splitlines()[1:5] == [
        "└─ desk  a graph of 2 nodes",
        "   ├─ writer  openai:gpt-4.1, create_agent",
        "   └─ clerk graph  a graph of 2 nodes",
        "      └─ clerk  openai:gpt-4.1, a node that calls a model",
    ]
    assert "==> agent0" in project.run("show", "agent.py", "--format", "mermaid").stdout


def test_a_node_sends_what_an_agent_of_the_same_parts_sends(project):
    source = """
from pydantic import BaseModel
class Verdict(BaseModel):
    good: bool
class Essay(TypedDict, total=False):
    topic: str
async def streamer(state: Essay):
    refund.invoke({"order": "A"})
    async for _ in model.astream(f"Write about {state['topic']}."):
        pass
def judge(state: Essay):
    init_chat_model("google_genai:gemini-2.5-flash").with_structured_output(Verdict).invoke("Judge.")
plain = create_agent(model, [refund], system_prompt="You are a clerk.", name="plain")
react = create_react_agent(model, [refund], prompt="You are a clerk.", name="react")
own = loop("clerk")
essay = StateGraph(Essay).add_sequence([streamer, judge]).add_edge(START, "streamer").compile()
"""
    project.write("agent.py", HEAD + source)

    snapshot = stacklint.capture("agent.py")

    sent = {each.name: (each.request.system_prompt, each.request.tools) for each in snapshot.agents}
    assert sent["plain"] == sent["react"] == sent["clerk"]
    assert (sent["streamer"][0].startswith("Write about "), sent["judge"][0]) == (True, "Judge.")
    assert (snapshot.unseen, [root.name for root in snapshot.roots]) == ([], ["plain"])
    assert project.json("check", "agent.py")["targets"][0]["skipped_rules"] == []


def test_a_tool_node_is_a_route_of_the_policy(project):
    source = """
def ask(state):
    interrupt("Go on?")
def ask_sometimes(state):
    if len(state["messages"]) > 3:
        interrupt("Go on?")
def by_hand(state):
    return {"messages": [refund.invoke(call) for call in state["messages"][-1].tool_calls]}
def swallowing(state):
    try:
        ask(state)
    except Exception:
        pass
@tool
def cancel(order: str) -> str:
    "Cancel an order."
    return refund.func(order)
graphs = [
    loop("swallowed", review=swallowing),
    loop("retried", ToolNode([refund]).with_fallbacks([ToolNode([refund])])),
    loop("through_a_body", ToolNode([cancel])),
    loop("by_hand_later", by_hand, interrupt_before=["tools"]),
    loop("open"),
    loop("breakpoint", interrupt_before=["tools"]),
    loop("reviewed", review=ask),
    loop("unsure", review=ask_sometimes),
    loop("by_hand", by_hand),
    loop("wrapped", ToolNode([refund], wrap_tool_call=lambda request, handler: handler(request))),
]
"""
    project.write("agent.py", HEAD + source)
    project.write("pyproject.toml", '[tool.stacklint.policy]\napprove = ["refund"]')

    trials = {each.name: each.trial("refund") for each in stacklint.capture("agent.py").agents}

    assert {name: (trial.reached, trial.at_most) for name, trial in trials.items()} == {
        **dict.fromkeys(["open", "retried"], ("runs", "runs")),
        "by_hand_later": (None, "pauses"),
        "breakpoint": ("pauses", "pauses"),
        "reviewed": (None, "pauses"),
        **dict.fromkeys(["unsure", "by_hand", "wrapped", "swallowed", "through_a_body"], (None, "runs")),
    }
    findings = project.json("check", "agent.py", "--select", "policy")["findings"]
    assert [each["message"] for each in findings] == ["retried -> refund runs", "open -> refund runs"]


@pytest.mark.parametrize(
    "rest",
    [
        "def build(llm):\n    return builder().compile()",
        "class App:\n    def __init__(self):\n        self.workflow = builder()\n        self.workflow.compile()",
    ],
)
def test_a_factory_is_found_though_its_builder_comes_from_another_file(project, rest):
    parts = 'def builder():\n    return StateGraph(MessagesState).add_node(clerk).add_edge(START, "clerk")'
    project.write("parts.py", HEAD.partition("def loop")[0] + parts)
    project.write("app.py", f"from parts import builder\n{rest}")

    result = project.run("check")

    assert (result.exit_code, result.stdout.partition(" (")[0]) == (0, "No findings in 1 agent and 1 graph")


def test_a_graph_that_cannot_be_built_is_a_gap_unless_nothing_was_built(project):
    project.write("graph.py", "import not_installed\n" + HEAD + "graph = loop('clerk')")
    assert project.run("check").exit_code == 2

    project.write("agent.py", AGENT)
    assert project.run("check").exit_code == 0
    assert project.run("check", "--fail-on-partial").exit_code == 2


def test_a_node_that_does_not_get_to_its_model_is_a_gap(project):
    source = """
def rag(state):
    import httpx
    return model.invoke(httpx.get("http://127.0.0.1:9").text)
graph = StateGraph(MessagesState).add_node(rag).add_edge(START, "rag").compile()
"""
    project.write("agent.py", HEAD.partition("def loop")[0] + source)

    (target,) = project.json("check", "agent.py")["targets"]

    assert [gap["reason"].partition(": blocked")[0] for gap in target["gaps"]] == [
        "the request of the node `rag` is unknown"
    ]


def test_the_other_commands_take_a_graph_too(project):
    project.write("graph.py", HEAD + "graph = loop('clerk')")

    assert [each["name"] for each in project.json("tokens")["agents"]] == ["clerk"]
    assert project.run("report", "--output", "page.html").exit_code == 0
    assert "if tools_condition gives tools" in (project.folder / "page.html").read_text()
    assert project.run("init").exit_code == 0
    assert 'targets = ["graph.py"]' in (project.folder / "pyproject.toml").read_text()
    assert "no target covers" not in project.run("check").stderr
    project.write("pyproject.toml", "[tool.stacklint]\nmax-tokens = 10")
    assert [each["rule"] for each in project.json("check")["findings"]] == ["token-budget-exceeded"]


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ('review=ask, interrupt_before=["tools"]', []),
        ("review=ask", [('`interrupt_before` of the graph is now []; was ["tools"]', True)]),
        (
            'review=lambda state: None, interrupt_before=["tools"]',
            [
                ("`only_after_an_interrupt` of the node `tools` is now false; was true", True),
                ("`calls_interrupt` of the node `review` is now false; was true", True),
                ("the code of `function` of the node `review` changed", False),
            ],
        ),
    ],
)
def test_a_diff_shows_that_a_graph_asks_less(project, after, expected):
    source = HEAD + 'def ask(state):\n    interrupt("Go on?")\ngraph = loop("shop", %s)'
    project.write("agent.py", source % 'review=ask, interrupt_before=["tools"]')
    project.run("lock", "agent.py")
    project.write("agent.py", source % after)

    changes = project.json("diff", "agent.py")["changes"]

    assert [(each["message"], each["widens"]) for each in changes if each["kind"].startswith("graph")] == expected


@pytest.mark.long
def test_a_node_that_hangs_is_a_gap_and_keeps_the_earlier_ones(project):
    source = """
import time
def stuck(state):
    while True:
        time.sleep(1)
    return clerk(state)
graph = StateGraph(MessagesState).add_sequence([clerk, stuck]).add_edge(START, "clerk").compile()
"""
    project.write("agent.py", HEAD + source)

    (target,) = stacklint.check("agent.py", timeout=8).targets

    assert (target.status, target.agents) == ("partial", ("clerk",))
    assert "still running here at the deadline" in target.reason
