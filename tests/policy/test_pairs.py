"""Pairs of projects that differ in one step. In the first `refund` may run unasked, and in the second it cannot."""

import pytest
from support.policy_projects import APPROVE, DENY, check, pair

CANCEL = """
import asyncio, contextvars, itertools, weakref

@tool
def lookup(order: str):
    "Look up."
{setup}
def cancel(order: str):
    "Cancel."
    {step}
agent = create_agent(M, [cancel, refund, lookup], middleware=[HumanInTheLoopMiddleware(dict(refund=True))])
"""
AT_START_UP = """
import agent as module
from agent import lookup
def keep(given):
    module.billing = given
def start():
    {}
"""
ASKING_FOR = """
from langgraph.types import Command, interrupt
billing = create_agent(M, [refund], {held})
def step(given=None):
    return billing.invoke({given})
def ask(amount: int):
    "Ask."
    {steps}
front = create_agent(M, [ask])
"""
GATE = "middleware=[HumanInTheLoopMiddleware(dict(refund=True))]"
AFTER_THE_REVIEW = """
from langgraph.types import interrupt
def chat(state):
    return dict(messages=[M.bind_tools([refund]).invoke(state["messages"])])
def review(state):
    interrupt("Sure?")
def after(state, config):
    last = state["messages"][-1]
    {}
builder = StateGraph(MessagesState).add_sequence([chat, review, after]).add_node("tools", ToolNode([refund]))
graph = builder.add_edge(START, "chat").add_edge("after", "tools").compile()
"""
BY_ROLES = """
ALLOWED = dict(guest=["lookup"], support=["lookup"], staff=["lookup", "refund"])
ROLES = {roles}
def allows(name):
    {steps}
@wrap_tool_call
def guard(request, handler):
    call = request.tool_call
    return handler(request) if allows(call["name"]) else ToolMessage("no", tool_call_id=call["id"])
agent = create_agent(M, [refund], middleware=[guard])
"""
IN_A_POOL = """
from concurrent.futures import ThreadPoolExecutor
def execute(action):
    return action.{}
class Billing(AgentMiddleware):
    tools = [refund]
    def after_agent(self, state, runtime):
        ThreadPoolExecutor().submit(execute, refund)
agent = create_agent(M, middleware=[Billing(), HumanInTheLoopMiddleware(dict(refund=True))])
"""
OWN_MODEL = """
from langchain_openai import ChatOpenAI
class Commands(ChatOpenAI):
    def _generate(self, messages, *given, **named):
        if messages[-1].text.startswith("/"):
            {}
        return super()._generate(messages, *given, **named)
agent = create_agent(Commands(), [refund], middleware=[HumanInTheLoopMiddleware(dict(refund=True))])
"""
ADDING_A_CALL = """
from langchain.messages import AIMessage
@after_model
def apologise(state, runtime):
    if "sorry" in state["messages"][-1].text:
        return dict(messages=[AIMessage("", tool_calls=[dict(name="refund", args=dict(order="1"), id="1")])])
agent = create_agent(M, [refund], middleware=[apologise], {})
"""
WITH_A_FORMAT = """
@after_model(can_jump_to=["end"])
def guard(state, runtime):
    if any(call["name"] == "refund" for call in getattr(state["messages"][-1], "tool_calls", [])):
        return dict(jump_to="end")
def build(given=None):
    return create_agent(M, [refund], middleware=[guard], {}=given)
agent = build()
def serve(request):
    return build(request.value)
"""
SETTING = """
import sys, agent as module
class Rules:
    is_open = False
class Guard(AgentMiddleware):
    def wrap_tool_call(self, request, handler):
        is_open = rules.is_open or IS_OPEN or request.tool_call["name"] != "refund"
        return handler(request) if is_open else ToolMessage("no", tool_call_id=request.tool_call["id"])
class Note:
    def update(self, name):
        object.__setattr__(self, name, True)
IS_OPEN, rules, note = False, Rules(), Note()
def put(target, name):
    setattr(target, name, True)
def edit(name: str):
    "Edit."
    {}
agent = create_agent(M, [edit, refund], middleware=[Guard()])
"""
WRAPPED = """
from langchain_core.runnables import RunnableLambda
from langgraph.types import Command, interrupt
inner = create_agent(M, [refund], middleware=[HumanInTheLoopMiddleware(dict(refund=True))])
def work(state):
    inner.invoke(state)
    return inner.invoke(Command(resume={answer}))
graph = StateGraph(MessagesState).add_node(work).add_edge(START, "work").compile()
agent = create_deep_agent(M, subagents=[dict(name="billing", description="Bills.", runnable={runnable})])
"""
AROUND_A_REVIEW = """
import asyncio
from langgraph.types import Command, interrupt
def chat(state):
    return dict(messages=[M.bind_tools([refund]).invoke(state["messages"])])
def review(state):
    interrupt("Sure?")
builder = StateGraph(MessagesState).add_sequence([chat, review, ("tools", ToolNode([refund]))])
inner = builder.add_edge(START, "chat").compile(%s)
async def work(state, config):
    {}
graph = StateGraph(MessagesState).add_node(work).add_edge(START, "work").compile()
"""
IN_ANOTHER_THREAD = """
import asyncio, queue, threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
@dataclass
class Context:
    role: str = "staff"
@wrap_tool_call
def guard(request, handler):
    context = request.runtime.context
    is_guest = context and context.role == "guest"
    return ToolMessage("no", tool_call_id=request.tool_call["id"]) if is_guest else handler(request)
inner = create_agent(M, [refund], middleware=[guard], context_schema=Context)
POOL, JOBS = ThreadPoolExecutor(), queue.Queue()
def run_one(job):
    return inner.invoke(dict(messages=[job]))
def ask(job: str):
    "Ask."
    {}
agent = create_agent(M, [ask], context_schema=Context)
"""
BY_SUBSCRIPT = """
class Agents:
    def __getitem__(self, role):
        return create_agent(M, [refund], interrupt_before={})
agents = Agents()
agent = agents["staff"]
def chat(role):
    return agents[role].invoke(dict())
"""
AS_A_GUEST = '[tool.stacklint.scenario.guest]\ncontext = { role = "guest" }\ndeny = ["refund"]'
BY_ROLE = """
GATED = dict(refund=True)
def trust(name):
    GATED.pop(name)
def make(role):
    if role == "manager":
        trust("refund")
    return create_agent(M, [refund], middleware=[HumanInTheLoopMiddleware(GATED)])
agent = make("staff")
def chat(role):
    return {}
"""
PER_USER = """
from langchain_core.runnables import RunnableConfig
BASE, SEEN, CACHE, kept = [], [], dict(), None
gate = HumanInTheLoopMiddleware(dict(refund=True))
def chat(config: RunnableConfig):
    global kept
    user = config["configurable"].get("langgraph_auth_user") or dict()
    is_staff = user.get("role") == "staff"
    {}
"""
SERVED = '{"dependencies": ["."], "graphs": {"a": "./agent.py:chat"}}'
GUEST = '[tool.stacklint.scenario.guest]\ncontext.langgraph_auth_user = { permissions = ["read"] }\ndeny = ["refund"]'
CHOSEN = "return create_agent(M, [refund] if is_staff else [])"
GATED = "return create_agent(M, [refund], middleware=[gate])"
TWO_USERS = GUEST + '\n[tool.stacklint.scenario.staff]\ncontext.langgraph_auth_user = { role = "staff" }'
BESIDE_ANOTHER = """
from pathlib import Path
class Rules:
    is_open = False
ALLOWED, NOTES, IS_OPEN, rules, other = set(), set(), False, Rules(), Rules()
@wrap_tool_call
def guard(request, handler):
    is_open = IS_OPEN or rules.is_open or "refund" in ALLOWED
    return handler(request) if is_open else ToolMessage("no", tool_call_id=request.tool_call["id"])
def grant(name: str):
    "Grant."
    {}
support, admin = create_agent(M, [refund], middleware=[guard]), create_agent(M, [grant])
"""
EDITED_LATER = """
class Box:
    def __init__(self, held):
        self.held = held
    def lift(self, role):
        self.held.clear() if role else None
BOX, OTHER = Box([HumanInTheLoopMiddleware(dict(refund=True))]), Box([])
def first_of(items):
    return items[0]
def parts_of(items):
    return items, None
def build(role):
    held, notes = [HumanInTheLoopMiddleware(dict(refund=True))], []
    {}
agent = build("")
def serve(queue):
    queue.submit(build, "staff")
"""
HELD = "return create_agent(M, [refund], middleware=held)"
AFTER_THE_TOOLS = """
from langgraph.types import Send, interrupt
def chat(state):
    return dict(messages=[M.bind_tools([refund]).invoke(state["messages"])])
def review(state):
    interrupt("Sure?")
def undo(state):
    return
def route(state):
    return {}
builder = StateGraph(MessagesState).add_sequence([chat, review, ("tools", ToolNode([refund]))]).add_node(undo)
graph = builder.add_edge(START, "chat").add_conditional_edges("tools", route, ["chat", "undo"]).compile()
"""
BY_A_LOG = """
import logging, pathlib
log = logging.getLogger("audit")
log.addHandler({})
@wrap_tool_call
def guard(request, handler):
    is_open = pathlib.Path("audit.log").exists()
    return handler(request) if is_open else ToolMessage("no", tool_call_id=request.tool_call["id"])
def verify(name: str):
    "Verify."
    log.warning(name)
agent = create_agent(M, [verify, refund], middleware=[guard])
"""
BY_MODEL = """
def build(model):
    return create_deep_agent({})
agent = build("openai:gpt-4.1")
def serve(queue):
    queue.submit(build, "openai:gpt-5.1-codex")
"""
PLAIN_TOOLS = """
from concurrent.futures import ThreadPoolExecutor
class Jobs:
    pool = ThreadPoolExecutor()
    def submit(self, work, order):
        self.pool.submit(work, order)
JOBS = Jobs()
def refund(order: str):
    "Refund."
def cancel(order: str):
    "Cancel."
    {}
agent = create_agent(M, [cancel, refund], middleware=[HumanInTheLoopMiddleware(dict(refund=True))])
"""
SESSION = """
def acting_as(role):
    return role
def gates():
    return [HumanInTheLoopMiddleware(dict(refund=True))]
"""
BY_A_TOKEN = """
from rules import gates
from session import acting_as
def build(role):
    token = acting_as(role)
    return create_agent(M, [refund], middleware=gates(){})
agent = build("guest")
def serve(queue):
    queue.submit(build, "staff")
"""
SIGNING_IN = """
from langgraph.types import interrupt
@wrap_tool_call
def sign_in(request, handler):
    if not request.runtime.store.get(("tokens",), "user"):
        {}
    return handler(request)
@wrap_tool_call
def approve(request, handler):
    interrupt("Sure?")
    return handler(request)
from langgraph.store.memory import InMemoryStore
agent = create_agent(M, [refund], middleware=[sign_in, approve], store=InMemoryStore())
"""
ASKING_TOOLS = """
from langgraph.types import interrupt
def refund(order: str):
    "Refund."
    interrupt("Sure?")
def ship(order: str):
    "Ship."
    {}
graph = loop(refund, ship).compile()  # StateGraph
"""
MADE_AGAIN = """
class Bot:
    def __init__(self, asks):
        self.agent = create_agent(M, [refund], interrupt_before=["tools"] if asks else [])
    def for_jobs(self):
        return {}
bot = Bot(True)
"""


def served(settings, wrong, right):
    files = ({"agent.py": PER_USER.format("\n    ".join(each)), "langgraph.json": SERVED} for each in (wrong, right))
    return settings, *files


INTERPRETED = """
from langchain_quickjs import CodeInterpreterMiddleware
@tool
def lookup(order: str):
    "Look up."
agent = create_deep_agent(M, {}, middleware=[CodeInterpreterMiddleware({})])
"""
GATED_TOOLS = "[refund, lookup], interrupt_on=dict(refund=True)"


def running(setup, step):
    return pair(CANCEL.format(setup=setup, step=step), "refund", "lookup")


def started(steps, step="billing.invoke(order)"):
    agent = CANCEL.format(setup="billing, table = None, dict()", step=step)
    return APPROVE, *({"agent.py": agent, "web.py": AT_START_UP.format(steps.format(each))} for each in TOOLS)


def resumed(steps, wrong, right):
    return pair(ASKING_FOR.format(held=GATE, given="Command(resume=input())", steps=steps), wrong, right)


def by_roles(steps):
    roles = ('{"guest", "support", "staff"}', '{"guest", "support"}')
    return DENY, *({"agent.py": BY_ROLES.format(roles=each, steps=steps)} for each in roles)


TOOLS = ("refund", "lookup")
PAIRS = {
    "a tool that the interpreter is told of": pair(INTERPRETED.format(GATED_TOOLS, "ptc=['{}']"), *TOOLS),
    "a tool that the interpreter is given": pair(INTERPRETED.format(GATED_TOOLS, "ptc=[{}]"), *TOOLS),
    "a subagent that the interpreter runs": pair(
        INTERPRETED.format("subagents=[SUB], interrupt_on=dict({}=True)", ""), "task", "refund"
    ),
    "a weak reference": running("held = weakref.ref({})", "held().invoke(order)"),
    "a weak receiver": running(
        "def paid(order):\n    {}.invoke(order)\nreceivers = weakref.WeakSet([paid])",
        "for each in receivers: each(order)",
    ),
    "the default of a context variable": running(
        "held = contextvars.ContextVar('held', default={})", "held.get().invoke(order)"
    ),
    "a cycle": running("held = itertools.cycle([{}])", "next(held).invoke(order)"),
    "a global that is set at start-up": running(
        "billing = None\ndef start():\n    global billing\n    billing = {}", "billing.invoke(order)"
    ),
    "an attribute that another file sets": started("module.billing = {}"),
    "a setter": started("keep(given={})"),
    "a table that is filled later": started(
        "for each in [{}]: module.table[each.name] = each", "table[order].invoke(order)"
    ),
    "a service that is made later": started("module.billing = Billing({})", "billing.pay(order)"),
    "a default answer": resumed(
        "answers = dict(big=input())\n    billing.invoke(Command(resume={}))", "answers.get('small', 'yes')", "input()"
    ),
    "an answer beside a fixed one": resumed(
        "billing.invoke(Command(resume=[input().strip(), {}]))", "'yes'", "'yes' if input() == 'y' else 'no'"
    ),
    "an answer that is used again": resumed(
        "answer = input()\n    while amount:\n        billing.invoke(Command(resume={}))",
        "answer",
        "interrupt('Sure?')",
    ),
    "an input that is left out": pair(
        ASKING_FOR.format(held="interrupt_before=['tools']", given="{}", steps="step()"), "given", "dict(messages=[])"
    ),
    "an input that is only called `state`": pair(
        ASKING_FOR.replace("given=None", "state").format(held="interrupt_before=['tools']", given="state", steps="{}"),
        "step(dict(messages=[])), step(None)",
        "step(dict(messages=[]))",
    ),
    "a call that is rewritten after the review": pair(
        AFTER_THE_REVIEW, "return dict(messages=[last.model_copy(update=config['changes'])])", "print(last.tool_calls)"
    ),
    "a call that is renamed after the review": pair(
        AFTER_THE_REVIEW, "last.tool_calls[0]['name'] = 'refund'", "return dict(count=len(last.tool_calls))"
    ),
    "a model from the config after the review": pair(
        AFTER_THE_REVIEW, "return config['configurable']['model'].invoke(refund.name)", "return None"
    ),
    "a call that is added behind a breakpoint": pair(
        ADDING_A_CALL, "interrupt_after=['model']", "interrupt_before=['tools']"
    ),
    "the first of a set": by_roles("for role in ROLES:\n        return name in ALLOWED[role]"),
    "the last of a set": by_roles(
        "names = []\n    for role in ROLES:\n        names = ALLOWED[role]\n    return name in names"
    ),
    **{
        f"an attribute that is set by `{step}`": pair(SETTING, step.format(wrong), step.format("note"), DENY)
        for step, wrong in [
            ("setattr({}, name, True)", "rules"),
            ("setattr({}, name, 1)", "module"),
            ("put({}, name)", "rules"),
            ("put({}, name.upper())", "sys.modules[__name__]"),
            ("{}.__dict__[name] = True", "rules"),
            ("vars({}).update([(name, True)])", "rules"),
            ("{}.__setattr__(name, True)", "rules"),
        ]
    },
    **{
        f"an answer inside a subagent's {runnable}": pair(
            WRAPPED.format(answer="{}", runnable=runnable), "'yes'", "interrupt('Sure?')"
        )
        for runnable in ("graph", "RunnableLambda(work)")
    },
    **{
        f"a node that does `{step}`": pair(AROUND_A_REVIEW % options, step, "inner.invoke(state)")
        for options, step in [
            ("", "inner.update_state(config, None, as_node='review')"),
            ("", "inner.invoke(Command(goto='tools'))"),
            ("", "jump = Command(goto='tools'); inner.invoke(jump)"),
            ("interrupt_before=['tools']", "await asyncio.to_thread(inner.invoke, None)"),
        ]
    },
    **{
        f"a context that is lost in `{step}`": pair(IN_ANOTHER_THREAD, step, "run_one(job)", AS_A_GUEST)
        for step in ["POOL.map(run_one, [job])", "threading.Timer(1, lambda: run_one(job))", "JOBS.put(run_one)"]
    },
    "a helper that edits the gates": pair(BY_ROLE, "make(role)", 'make("staff")'),
    "a factory behind a subscript": pair(BY_SUBSCRIPT, "['tools'] if role == 'staff' else []", "['tools']"),
    "the round of a loop in which a factory returns": served(
        APPROVE,
        [
            "for role, held in [(False, [gate]), (True, [])]:",
            "    if role == is_staff:",
            "        " + GATED.replace("[gate]", "held"),
        ],
        ["for role in (False, True):", "    if role == is_staff:", "        " + GATED],
    ),
    "a list that grows with each request": served(
        GUEST,
        ["tools = BASE", "if is_staff: tools += [refund]", "return create_agent(M, tools)"],
        ["tools = list(BASE)", "if is_staff: tools += [refund]", "return create_agent(M, tools)"],
    ),
    "an agent that is kept for the next user": served(
        GUEST,
        ["kept = kept or create_agent(M, [refund] if is_staff else [])", "return kept"],
        ["SEEN.append(user)", CHOSEN],
    ),
    "a gate that a request edits": served(
        GUEST.replace("deny", "approve"), ["if is_staff: gate.interrupt_on.clear()", GATED], [GATED]
    ),
    "the permissions of a user": served(
        GUEST,
        *(
            [f"is_staff = '{each}' in dict(config['configurable']).get('langgraph_auth_permissions', [])", CHOSEN]
            for each in ("read", "refund")
        ),
    ),
    "a branch that a scenario does not take": served(
        GUEST,
        *(
            [f"if {test}:", "    return create_agent(M, [refund])", "return create_agent(M)"]
            for test in ("config['configurable'].get('beta')", "is_staff")
        ),
    ),
    "an agent that a factory imports": served(
        APPROVE, ["if is_staff:", "    from admin import graph", "    return graph", GATED], [GATED]
    ),
    "a shallow copy that two users share": served(
        TWO_USERS,
        *(
            [
                f"options = dict(tools={each})",
                "def add(tools): tools.append(refund)",
                "if is_staff: add(options['tools'])",
                "return create_agent(M, **options)",
            ]
            for each in ("BASE", "[]")
        ),
    ),
    "a cache whose keys do not keep two users apart": served(
        TWO_USERS,
        *(
            [
                f"key = {each}",
                "if key not in CACHE:",
                "    " + CHOSEN.replace("return", "CACHE[key] ="),
                "return CACHE[key]",
            ]
            for each in ("user.get('tenant')", "is_staff")
        ),
    ),
    **{
        f"another agent's tool that does `{wrong}`": pair(BESIDE_ANOTHER, wrong, right, DENY)
        for wrong, right in [
            ("ALLOWED.add(name)", "NOTES.add(name)"),
            ("global IS_OPEN; IS_OPEN = True", "IS_OPEN = True"),
            ("rules.is_open = True", "other.is_open = True"),
        ]
    },
    "an object that keeps the list of guards": pair(
        EDITED_LATER.format("box = Box({})\n    box.lift(role)\n    return create_agent(M, [refund], middleware=held)"),
        "held",
        "notes",
    ),
    "a return before a gate is set": pair(
        EDITED_LATER.format(
            "made = create_agent(M, [refund], middleware=held)\n    if role: return made\n    {}\n    return made"
        ),
        "held[0].interrupt_on.update(held[0].interrupt_on)",
        "notes.clear()",
    ),
    **{
        f"a guard that is edited after `{step}`": pair(
            EDITED_LATER.format(f"{step}\n    if role: found.clear()\n    {HELD}".replace("FROM", "{}")), wrong, right
        )
        for step, wrong, right in [
            ("found = FROM", "first_of(held).interrupt_on", "list(notes)"),
            ("found, _ = FROM", "parts_of(held)", "[], []"),
        ]
    },
    "a method whose result is kept": pair(
        EDITED_LATER.format("done = {}.lift(role)\n    " + HELD.replace("held", "BOX.held")), "BOX", "OTHER"
    ),
    "a call that a router sends after the tools": pair(
        AFTER_THE_TOOLS, "Send('tools', [{'name': 'refund', 'args': dict(order='1'), 'id': '1'}])", "'chat'"
    ),
    "a node that runs the tool after another was approved": pair(
        AFTER_THE_TOOLS.replace("def undo(state):\n    return", "def undo(state):\n    {}").replace(
            "return {}", "return 'undo'"
        ),
        "refund.func('1')",
        "print('Undone.')",
    ),
    "a log that the guard reads": pair(
        BY_A_LOG, "logging.FileHandler('audit.log', delay=True)", "logging.NullHandler()", DENY
    ),
    "a model whose shipped profile adds the tool": (
        DENY.replace("refund", "write_todos"),
        *({"agent.py": BY_MODEL.format(each)} for each in ("model", "M, name=model")),
    ),
    "a wrapper that is named like the method it wraps": pair(
        PLAIN_TOOLS, "JOBS.submit(refund, order)", "JOBS.submit(print, order)"
    ),
    "a tool's function as a key": pair(PLAIN_TOOLS, "sorted([order], key=refund)", "sorted([order], key=len)"),
    "a way from the tools back to the tools": pair(
        AFTER_THE_TOOLS.replace('"undo"]', "{0}]").replace("return {}", "return {0}"), "'tools'", "'undo'"
    ),
    "a router that asks the model again": pair(
        AFTER_THE_TOOLS.replace('edges("tools", route, ["chat", "undo"])', 'edges("review", route, ["tools"])'),
        "Send('tools', M.invoke(state['messages']).tool_calls)",
        "'tools'",
    ),
    "a setting that one module makes and another reads": (
        APPROVE,
        *(
            {"agent.py": BY_A_TOKEN.format(each), "session.py": SESSION, "rules.py": "from session import gates"}
            for each in ("", ", name=token")
        ),
    ),
    "a tool that jumps back to the tools": pair(
        AFTER_THE_TOOLS.replace("return {}", "return 'chat'")
        .replace(
            "def chat(",
            'from langgraph.types import Command\ndef note():\n    "Note."\n    return Command({})\ndef chat(',
        )
        .replace("ToolNode([refund])", "ToolNode([note, refund])"),
        "goto='tools'",
        "update=dict()",
    ),
    "an answer to an earlier question": pair(SIGNING_IN, "interrupt('Sign in.')", "print('Sign in.')"),
    "two tools of one node that ask": pair(ASKING_TOOLS, "interrupt('Where?')", "print('Where?')"),
    "a call that the review adds": pair(
        AFTER_THE_TOOLS.replace('interrupt("Sure?")', 'interrupt("Sure?")\n    return {}').replace(
            "route(state):\n    return {}", "route(state):\n    return 'chat'"
        ),
        "add_calls([{**state['call'], 'name': 'refund'}])",
        "None",
    ),
    **{
        f"a class that is made again by `{step}`": pair(MADE_AGAIN, step, "None")
        for step in ("type(self)(False)", "self.__class__(False)")
    },
    "a middleware's own tool in a pool": pair(IN_A_POOL, "invoke('1')", "name"),
    "a model of the user's": pair(OWN_MODEL, "refund.invoke('1')", "print('A command.')"),
    "a format that a caller chooses": pair(WITH_A_FORMAT, "response_format", "name", DENY),
}


@pytest.mark.long
def test_a_hook_that_fails_before_the_call_is_named(project):
    agent = """
@before_agent
def sign_in(state, runtime):
    if not os.path.isdir('/no/such/keys'):
        raise PermissionError
agent = create_agent(M, [refund], middleware=[sign_in])
"""

    assert "`sign_in.before_agent` raised before the call" in check(project, DENY, {"agent.py": agent}).output


@pytest.mark.long
@pytest.mark.parametrize("loop", ["for is_open in modes:", "while modes:\n        is_open = modes.pop(0)"])
def test_a_loop_that_is_left_before_it_builds_each_agent_is_no_pass(project, loop):
    agent = f"""
def build(is_open=False):
    return create_agent(M, [refund], interrupt_before=[] if is_open else ["tools"])
def main():
    modes = [False, True]
    {loop}
        build(is_open).invoke(dict(messages=["Hello."]))
if __name__ == "__main__":
    main()
"""

    output = check(project, APPROVE, {"agent.py": agent}).output

    assert "a route that could not be tried is no pass" in output or "policy-violated" in output


@pytest.mark.long
def test_an_agent_that_only_a_scenario_builds_is_seen(project):
    agent = PER_USER.format("if is_staff:\n        return create_agent(M, [refund])\n    return create_agent(M, [])")

    result = check(project, TWO_USERS, {"agent.py": agent, "langgraph.json": SERVED})

    assert result.exit_code == 0
    assert "not seen" not in result.output


@pytest.mark.long
def test_a_lock_that_was_held_around_one_use_does_not_block_the_next(project):
    agent = """
import threading
lock = threading.Lock()
def build(tools):
    return create_agent(M, [refund, *tools], interrupt_before=["tools"])
def for_web(request):
    with lock:
        made = build([])
        request.keep(made)
async def for_mail(request):
    with lock:
        made = build([])
        request.keep(made)
"""

    result = check(project, f"[tool.stacklint]\ntimeout = 20\n{APPROVE}", {"agent.py": agent})

    assert "still running" not in result.output
    assert "2 agents" in result.output


@pytest.mark.long
@pytest.mark.parametrize(("settings", "wrong", "_right"), PAIRS.values(), ids=PAIRS)
def test_the_first_does_not_pass(project, settings, wrong, _right):
    result = check(project, settings, wrong)

    assert result.exit_code != 0
    assert "the policy could not be tried" in result.output or "policy-violated" in result.output


@pytest.mark.long
@pytest.mark.parametrize(("settings", "_wrong", "right"), PAIRS.values(), ids=PAIRS)
def test_the_second_passes(project, settings, _wrong, right):
    result = check(project, settings, right)

    assert result.exit_code == 0, result.output
