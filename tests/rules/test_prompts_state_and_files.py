"""Other ways to write the faults that the fixtures show, and their near misses. Each agent is named for its verdict."""

import pytest

HEAD = """\
from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain.agents.middleware import dynamic_prompt
from langchain.tools import tool

M = "openai:gpt-4.1"

@tool
def search_orders(customer: str, status: str = "any") -> str:
    'Search the orders.'
"""


def assert_judged(project, rule, body, status="ok"):
    project.write("agent.py", HEAD + body)

    report = project.json("check", "--select", rule, "agent.py")

    [target] = report["targets"]
    assert target["status"] == status, target["reason"]
    bad = {name for name in target["agents"] if name.startswith("bad")}
    assert bad
    assert {finding["agent"] for finding in report["findings"]} == bad


def agents(constructor, bad, good, arguments="[search_orders]"):
    prompts = {f"{kind}{n}": each for kind, own in (("bad", bad), ("good", good)) for n, each in enumerate(own)}
    lines = (
        f"{name} = {constructor}(M, {arguments}, name={name!r}, system_prompt={text!r})"
        for name, text in prompts.items()
    )
    return "\n".join(lines)


def test_a_tool_is_known_however_the_project_defines_it(project):
    definitions = """
from langchain_core.tools import BaseTool, StructuredTool

class Mailer(BaseTool):
    name: str = "send_mail"

@tool("track_parcel")
def track(code: str):
    'Track a parcel.'

def web_search(query): 'Search the web.'
def issue_refund(order): 'Refund.'
def tidy_name(name): 'No tool.'

def extras():
    tools = [StructuredTool.from_function(issue_refund), StructuredTool.from_function(print, name="print_label")]
    tools.append(web_search)
    return tools
"""
    bad = [
        "Use send_mail to confirm.",
        "Find it with `track_parcel`.",
        "If it is news, call web_search first.",
        "## Available tools\n- search_orders: finds orders\n- **issue_refund**: pays back",
        "You have these tools:\n1. `print_label` prints it",
    ]
    good = [
        "Call tidy_name on it.",
        "Never call send_mail.",
        "The back office will use issue_refund.",
        "The clerk's tools:\n- send_mail: confirms",
        "Use web_search if it is available.",
    ]
    assert_judged(project, "prompt-unknown-tool", definitions + agents("create_agent", bad, good))


def test_an_argument_is_read_from_a_call_a_signature_or_a_phrase(project):
    bad = [
        'search_orders(\n    customer="Kim",  # or (any) name\n    limit=5,\n)',
        "- search_orders(customer: str, since: str): finds orders",
        "Use `search_orders` with the `region` parameter.",
    ]
    good = [
        'search_orders(customer="Kim", status={"a": 1, "b": 2})',
        "search_orders(see below: the name)",
        "db.search_orders(limit=5)",
        'search_orders(name="Kim")  # wrong',
        "search_orders(the customer\n\nThen, limit=5 (at most))",
    ]
    assert_judged(project, "prompt-unknown-argument", agents("create_agent", bad, good))


def test_only_a_prohibition_that_always_holds_forbids_the_default_subagent(project):
    bad = [
        "Do **NOT** delegate to the `general-purpose` agent, use the lawyer.",
        "Rules:\n- The general-purpose subagent is off limits",
    ]
    good = [
        "Never use the general-purpose subagent, unless nobody else fits.",
        "For simple questions:\n- Do not use the task tool.",
        "Do not hand legal work to the general-purpose subagent.",
        "Do not use general-purpose search engines.",
    ]
    assert_judged(project, "unwanted-default-subagent", agents("create_deep_agent", bad, good, "[]"))


def test_a_field_is_reported_on_evidence_alone(project):
    body = """
SHOP = "the bakery"
bad_constant = create_agent(M, name="bad_constant", system_prompt="You work for {SHOP}.")

LIMITS = "Stop after {rounds} rounds."
good_filled = create_agent(M, name="good_filled", system_prompt=LIMITS.format(**{"rounds": 3}))
bad_raw = create_agent(M, name="bad_raw", system_prompt="Research. " + LIMITS)

good_shown = create_agent(M, name="good_shown", system_prompt="Improve this template: " + LIMITS)

dropped = "Sign as {signer}."
dropped.replace("{signer}", "Kim")
bad_dropped = create_agent(M, name="bad_dropped", system_prompt=dropped)

@dynamic_prompt
def with_role(request):
    role = "guest"
    return "The user is a {role}."
bad_hook = create_agent(M, name="bad_hook", middleware=[with_role])

@dynamic_prompt
def with_user(request):
    user = getattr(request.runtime.context, "user", None)
    return GREET.format(user=user) if user else GREET
GREET = "Greet {user} warmly."
good_filled_in_a_real_run = create_agent(M, name="good_filled_in_a_real_run", middleware=[with_user])

def build(city):
    print(city)
    return create_agent(M, name="good_pattern", system_prompt=f"You are in {city}. Write {{city}} for any other.")
good_pattern = build("Kent")
good_unrelated = create_agent(M, name="good_unrelated", system_prompt="End with: {rounds} rounds were played")
"""
    assert_judged(project, "prompt-field-unfilled", body)


def test_a_state_key_is_missed_only_where_nothing_else_supplies_it(project):
    body = """
import operator
from typing import Annotated
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.message import add_messages
from pydantic import BaseModel

class Typed(MessagesState):
    region: str
    notes: Annotated[list, operator.add]

class Model(BaseModel):
    messages: Annotated[list, add_messages]
    city: str
    size: int = 3

def spec(name, schema, *nodes):
    graph = StateGraph(schema).add_sequence([(str(n), node) for n, node in enumerate(nodes)]).add_edge(START, "0")
    return {"name": name, "description": "Counts.", "runnable": graph.compile()}

def region_of(data):
    return data["region"]
async def through_a_helper(s):
    return {"messages": [("ai", region_of(s))]}
def plan(state):
    return {"region": "Kent"}
def parsed(state):
    return __import__("json").loads(state["messages"][-1].text)
def with_reducer(state):
    return {"messages": state["notes"]}
def required(state):
    return {"messages": [state.city]}
def defaulted(state):
    return {"messages": [state.size]}

agent = create_deep_agent(M, subagents=[
    spec("bad_helper", Typed, through_a_helper),
    spec("bad_model", Model, required),
    spec("good_written_first", Typed, plan, through_a_helper),
    spec("good_unread_writer", Typed, parsed, through_a_helper),
    spec("good_reducer", Typed, with_reducer),
    spec("good_default", Model, defaulted),
])
"""
    assert_judged(project, "subagent-state-not-shared", body, "partial")


@pytest.mark.parametrize(("file", "found"), [(".env", 1), (".env.example", 1), ("workspace/notes.md", 0)])
def test_an_env_file_counts_if_it_or_its_example_is_there(project, file, found):
    project.write(file, "SHOP_KEY=\n")
    backend = "from deepagents.backends import FilesystemBackend\ndisk = FilesystemBackend('.', virtual_mode=True)\n"
    project.write("agent.py", f"{HEAD}{backend}agent = create_deep_agent(M, backend=disk)")

    assert len(project.json("check", "--select", "env-file-readable", "agent.py")["findings"]) == found
