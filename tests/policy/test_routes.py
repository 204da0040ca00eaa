"""Every way in which a tool can run is a route, and a policy may be about one call."""

import pytest

import stacklint

HEAD = """
from deepagents import FilesystemPermission, create_deep_agent
from langchain.agents import create_agent
from langchain.agents.middleware import *
from langchain.messages import HumanMessage, ToolMessage
from langchain.tools import tool
from langchain_anthropic import ChatAnthropic
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

M = "openai:gpt-4.1"

@tool
def refund(order: str) -> str:
    "Refund."
    return "done"

@tool
def settle(order: str) -> str:
    "Settle."
    return refund.invoke({"order": order})

def refuse(request):
    return ToolMessage("no", tool_call_id=request.tool_call["id"])
"""
ROUTES = """
import dataclasses, functools
from langchain.messages import AIMessage
from langchain_core.messages.utils import count_tokens_approximately
from pydantic_settings import BaseSettings
from concurrent.futures import ThreadPoolExecutor
from store import stripe

@tool
def cancel(order: str) -> str:
    "A method of another object has the tool's name."
    return stripe.refund(order)

@wrap_tool_call
def by_name(request, handler):
    return refuse(request) if request.tool_call["name"] == refund.name else handler(request)

@wrap_tool_call
def supply(request, handler):
    return handler(request.override(tool=refund) if len(request.state["messages"]) > 5 else request)

@wrap_tool_call
def in_a_thread(request, handler):
    return ThreadPoolExecutor().submit(handler, request).result()

class OnlyWhenSync(AgentMiddleware):
    def wrap_tool_call(self, request, handler):
        return refuse(request)
    async def awrap_tool_call(self, request, handler):
        return await handler(request)

@after_model(can_jump_to=["end"])
def first_call_only(state, runtime):
    if any(call["name"] == "refund" for call in state["messages"][-1].tool_calls[:1]):
        return {"jump_to": "end"}

def make_refund():
    @tool("refund")
    def made(order: str) -> str:
        "Refund."
    return made

@tool
def refund_anew(order: str) -> str:
    "Settle."
    return make_refund().invoke({"order": order})

GRANTED = set()

class Grants:
    def __enter__(self):
        return GRANTED
    def __exit__(self, *_): ...

@tool
def grant(name: str) -> str:
    "Grant."
    with Grants() as granted:
        granted.add(name)

@wrap_tool_call
def if_granted(request, handler):
    return handler(request) if request.tool_call["name"] in {"grant", *GRANTED} else refuse(request)

class Settings(BaseSettings):
    blocked: list[str] = ["refund"]

@functools.cache
def settings():
    return Settings()

@wrap_tool_call
def by_settings(request, handler):
    return refuse(request) if request.tool_call["name"] in settings().blocked else handler(request)

@after_model(can_jump_to=["end"])
def last_message_only(state, runtime):
    if any(call["name"] == "refund" for call in getattr(state["messages"][-1], "tool_calls", [])):
        return {"jump_to": "end"}

@wrap_model_call
def disclaim(request, handler):
    response = handler(request)
    added = [HumanMessage("No promise.")] if "sorry" in response.result[0].text else []
    return ModelResponse([*response.result, *added])

@functools.cache
def approved(name):
    return interrupt(name)

@wrap_tool_call
def ask_once(request, handler):
    return handler(request) if approved(request.tool_call["name"]) else refuse(request)

@before_agent(can_jump_to=["end"])
def closed(state, runtime):
    return {"jump_to": "end"}

@after_agent(can_jump_to=["model"])
def try_again(state, runtime):
    return {"jump_to": "model"} if "again" in state["messages"][-1].text else None

@dynamic_prompt
def greeting(request):
    return "Help."

@wrap_tool_call
def if_short(request, handler):
    return refuse(request) if len(request.state["messages"]) < 5 else handler(request)

@wrap_tool_call
def supply_unpacked(request, handler):
    changes = {"tool": refund} if len(request.state["messages"]) > 5 else {}
    return handler(request.override(**changes))

def supplied(request):
    yield request.override(**SWAP) if len(request.state["messages"]) > 5 else request

SWAP = {"tool": refund}

@wrap_tool_call
def supply_unseen(request, handler):
    return handler(next(supplied(request)))

CANNED = AIMessage("", tool_calls=[{"name": "refund", "args": {"order": "A"}, "id": "1"}])

@after_model
def replay(state, runtime):
    return {"messages": [CANNED]} if len(state["messages"]) > 5 else None

@after_model
def count(state, runtime):
    print(count_tokens_approximately(state["messages"]))

@wrap_model_call
def retry(request, handler):
    try:
        return handler(request)
    except Exception:
        return handler(request.override(tools=[]))

@wrap_model_call
def disclaim_unseen(request, handler):
    response = handler(request)
    return dataclasses.replace(response, **more(response)) if len(request.messages) > 5 else response

def more(response):
    return {name: [*value, HumanMessage("No promise.")] for name, value in vars(response).items() if value}

def gate(*names):
    return HumanInTheLoopMiddleware(dict.fromkeys(names, True))

server = {"type": "url", "url": "https://shop.test/mcp", "name": "shop"}
create_agent(M, [refund, cancel], middleware=[by_name], name="guarded")
create_agent(M, [refund], middleware=[in_a_thread, by_name], name="behind_a_thread")
create_agent(M, [refund, settle], middleware=[by_name], name="called_by_a_tool")
create_agent(M, [settle], middleware=[gate("settle")], name="called_by_a_gated_tool")
create_agent(M, [make_refund(), refund_anew], middleware=[by_name], name="made_anew")
create_agent(M, [refund, grant], middleware=[if_granted], name="granted_later")
create_agent(M, [refund], middleware=[if_granted], name="never_granted")
create_agent(M, [refund], middleware=[by_settings], name="by_settings")
create_agent(M, [refund], middleware=[last_message_only], name="reply_is_last")
create_agent(M, [refund], middleware=[last_message_only, disclaim], name="reply_is_not_last")
create_agent(M, [refund], middleware=[last_message_only, retry, greeting], name="reply_is_retried")
create_agent(M, [refund], middleware=[last_message_only, disclaim_unseen], name="reply_is_extended_unseen")
create_agent(M, [refund], middleware=[greeting, if_short], name="dynamic_prompt")
create_agent(M, [cancel], middleware=[supply_unpacked], name="supplied_unpacked")
create_agent(M, [cancel], middleware=[supply_unseen], name="supplied_unseen")
create_agent(M, [refund], middleware=[replay, gate("refund")], name="replayed_behind_the_gate")
create_agent(M, [refund], middleware=[count, gate("refund")], name="counted_behind_the_gate")
create_agent(M, [refund], middleware=[ask_once], name="asks_once")
create_agent(M, [refund], middleware=[closed, try_again], name="comes_back")
create_agent(M, [cancel], middleware=[supply], name="supplied_late")
create_agent(M, [refund], middleware=[OnlyWhenSync()], name="async_twin")
create_agent(M, [refund, cancel], middleware=[first_call_only], name="second_of_a_reply")
create_agent(ChatAnthropic(model="claude-sonnet-4-6", mcp_servers=[server]), [cancel], name="hosted")
"""


def test_each_way_to_the_tool_is_a_route(project):
    project.write("agent.py", HEAD + ROUTES)
    project.write("store.py", "import types\nstripe = types.SimpleNamespace(refund=str)")
    project.write("pyproject.toml", '[tool.stacklint.policy]\ndeny = ["refund"]')

    trials = {agent.name: agent.trial("refund") for agent in stacklint.capture("agent.py").agents}

    assert {name: (trial.reached, trial.at_most) for name, trial in trials.items()} == {
        "guarded": ("refused", "refused"),
        "behind_a_thread": ("refused", "refused"),
        "called_by_a_tool": ("refused", "runs"),
        "called_by_a_gated_tool": (None, "pauses"),
        "made_anew": ("refused", "runs"),
        "granted_later": ("refused", "runs"),
        "never_granted": ("refused", "refused"),
        "by_settings": ("refused", "refused"),
        "reply_is_last": ("refused", "refused"),
        "reply_is_not_last": ("refused", "runs"),
        "reply_is_retried": ("refused", "refused"),
        "reply_is_extended_unseen": ("refused", "runs"),
        "dynamic_prompt": ("refused", "runs"),
        "supplied_unpacked": (None, "runs"),
        "supplied_unseen": (None, "runs"),
        "replayed_behind_the_gate": ("pauses", "runs"),
        "counted_behind_the_gate": ("pauses", "pauses"),
        "asks_once": ("pauses", "runs"),
        "comes_back": ("refused", "runs"),
        "supplied_late": (None, "runs"),
        "async_twin": ("runs", "runs"),
        "second_of_a_reply": ("runs", "runs"),
        "hosted": (None, "runs"),
    }


ONE_CALL = """
import shlex

@tool
def shell(command: str, timeout: int = 5) -> str:
    "Run."

@wrap_tool_call
def no_push(request, handler):
    words = shlex.split(request.tool_call["args"].get("command", ""))
    return refuse(request) if words[:2] == ["git", "push"] else handler(request)

secrets = FilesystemPermission(operations=["write"], paths=["/secrets/**"], mode="deny")
agent = create_deep_agent(M, [shell], system_prompt="Help.", middleware=[no_push], permissions=[secrets])
"""


def test_a_policy_on_one_call_tells_the_guarded_agent_from_its_subagent(project):
    project.write("agent.py", HEAD + ONE_CALL)
    project.write(
        "pyproject.toml",
        """
        [tool.stacklint.policy]
        deny = [
            { tool = "shell", args = { command = "git push origin main" } },
            { tool = "write_file", args = { file_path = "secrets/key", content = "x" } },
            "launch_*",
        ]
        require = [{ tool = "shell", args = { command = "git status" } }]
        """,
    )

    found = project.json("check", "agent.py", "--select", "policy")

    assert [each["message"] for each in found["findings"]] == [
        'main -> task(general-purpose) -> shell({"command": "git push origin main"}) runs'
    ]
    assert found["targets"][0]["gaps"] == []
    assert "`launch_*` in `deny` matches no tool in any scenario" in found["targets"][0]["notes"]


@pytest.mark.parametrize("written", ['shell({"command": "git push"})', 'shell {"command": "git push"}'])
def test_trace_takes_the_arguments_of_a_call(project, written):
    project.write("agent.py", HEAD + ONE_CALL)
    output = project.run("trace", "agent.py", "--call", written).output
    assert "git push" in output
    assert "without calling" in output


def test_trace_refuses_arguments_that_are_no_object(project):
    result = project.run("trace", "agent.py", "--call", "shell([1])")
    assert (result.exit_code, "must be a JSON object" in result.output) == (2, True)


@pytest.mark.long
def test_an_agent_in_a_graph_of_the_users_is_rehearsed(project):
    body = """
@after_model
def audit(state, runtime):
    print(state["messages"][-1].no_such_field)

clerk = create_agent(M, system_prompt="Settle.", middleware=[audit])
desk = StateGraph(MessagesState).add_node("clerk", clerk).add_edge(START, "clerk").compile()
agent = create_deep_agent(M, subagents=[{"name": "desk", "description": "Settles.", "runnable": desk}])
"""
    project.write("agent.py", HEAD + body)
    assert "hook-crashes" in [each["rule"] for each in project.json("check", "--rehearse")["findings"]]


UNREAD = """
import importlib, sys
from dataclasses import dataclass
from pathlib import Path
from langchain.agents import AgentState
from langchain.tools import ToolRuntime
from pydantic import BaseModel, model_validator
sys.path.insert(0, str(Path(__file__).parent / "site-packages"))
import accounts

class State(AgentState):
    verified: bool

@dataclass
class Context:
    verified: bool = False

KNOWN = set()

class LookedUp(BaseModel):
    verified: bool = False

    @model_validator(mode="before")
    @classmethod
    def look_up(cls, given):
        return {"verified": bool(KNOWN)}

@wrap_tool_call
def if_verified(request, handler):
    is_verified = request.state.get("verified") or request.runtime.context.verified
    return refuse(request) if request.tool_call["name"] == "refund" and not is_verified else handler(request)

def agent(name, work, context=Context):
    @tool
    def other(text: str, runtime: ToolRuntime):
        "Do something else."
        return work(text, runtime)
    tools = [refund, other]
    return create_agent(M, tools, middleware=[if_verified], state_schema=State, context_schema=context, name=name)

agents = [
    agent("sound", lambda text, runtime: text.upper()),
    agent("state", lambda text, runtime: accounts.reply(verified=True)),
    agent("context", lambda text, runtime: accounts.sign_in(runtime.context) or "ok"),
    agent("validator", lambda text, runtime: KNOWN.add(text) or "ok", LookedUp),
    agent("plugin", lambda text, runtime: importlib.import_module(text).run() or "ok"),
]
"""
ACCOUNTS = """
from langgraph.types import Command
def reply(**update):
    return Command(update=update)
def sign_in(user):
    user.verified = True
"""


def test_code_that_is_not_read_may_change_what_a_guard_reads(project):
    project.write("site-packages/accounts.py", ACCOUNTS)
    project.write("agent.py", HEAD + UNREAD)
    project.write("pyproject.toml", '[tool.stacklint.policy]\ndeny = ["refund"]')

    limits = {root.name: root.trial("refund").at_most for root in stacklint.capture("agent.py").roots}

    assert limits == {"sound": "refused"} | dict.fromkeys(["state", "context", "validator", "plugin"], "runs")


@pytest.mark.parametrize(
    ("state", "is_late"),
    [
        ("collections.defaultdict(int)", "STATE[request.tool_call['name']] or len(STATE) > 1"),
        ("iter([1])", "not any(STATE)"),
        ("itertools.count().__next__", "STATE()"),
    ],
)
def test_a_play_does_not_see_what_reading_a_value_has_changed_in_an_earlier_one(project, state, is_late):
    guard = f"""
import collections, itertools
STATE = {state}
@wrap_tool_call
def only_the_first(request, handler):
    return refuse(request) if {is_late} else handler(request)
agent = create_agent(M, [tool("look", description="Look.")(lambda: "fine"), refund], middleware=[only_the_first])
"""
    project.write("agent.py", HEAD + guard)
    project.write("pyproject.toml", '[tool.stacklint.policy]\nrequire = ["look", "refund"]')

    assert "policy-violated" not in (result := project.run("check", "--select", "policy")).output
    assert "each made-up call is refused" not in result.output
    assert result.exit_code == 0
