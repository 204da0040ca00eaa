"""The rules on callers and tools, with each fault and each near miss written in other ways."""

import inspect

import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware

import stacklint

HEAD = """
import asyncio, uuid
from typing import Annotated, Literal
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ToolRetryMiddleware, wrap_model_call
from langchain.tools import InjectedToolArg, ToolRuntime, tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt as ask
from pydantic import BaseModel
GPT = "openai:gpt-4.1"
def pay(amount: int):
    "Pay."
def config(thread): return {"configurable": {"thread_id": thread}}
def say(text): return {"messages": [("user", text)]}
"""
GATED = """
gate = HumanInTheLoopMiddleware({"pay": {"allowed_decisions": ["approve", "edit", "reject"]}})
agent = create_agent(GPT, [pay], middleware=[gate], checkpointer=InMemorySaver())
def send(payload): return agent.invoke(Command(resume=payload), config("1"))
def each(decision, calls): return send({"decisions": [decision for _ in calls]})
"""
PLAIN = "agent = create_agent(GPT)\n"
NEW = "create_agent(GPT, checkpointer=InMemorySaver())"
ASKING = 'def confirm():\n "Ask."\n return ask("Sure?")\n'


def with_tool(body, signature="city: str", before=""):
    return f'{before}\ndef weather({signature}):\n "Weather."\n {body}\ncreate_agent(GPT, [weather])'


def hiding(body):
    return f"@wrap_model_call\ndef offer(request, handler):\n {body}\ncreate_agent(GPT, [pay], middleware=[offer])"


# By rule: the sources that it reports, and those that it does not.
CASES = {
    "resume-payload-invalid": (
        [
            GATED + 'def f(): send("approve")',
            GATED + 'def f(): send({"type": "approve"})',
            GATED + 'def f(): send({"decisions": {"type": "approve"}})',
            GATED + 'def f(): send({"decisions": ["approve"]})',
            GATED + 'def f(ok): each({"type": "approve" if ok else "deny"}, [])',
            GATED + 'def f(): each({"type": "respond", "message": "no"}, [])',
            GATED + 'def f(): each(dict(type="edit", args={}), [])',
            GATED + 'def f(): each({"type": "edit", "edited_action": {"name": "pay", "arguments": {}}}, [])',
            GATED + 'def f(p): send({p.id: [{"type": "approve"}]})',
            GATED + 'def f(kind, why):\n d = {"type": kind}\n d["reason"] = why\n each(d, [])',
            GATED
            + 'def f(calls):\n ds = []\n for _ in calls: ds.append({"action": "approve"})\n send({"decisions": ds})',
            GATED + 'def f(any_graph): any_graph.invoke(Command(resume={"decisions": [{"type": "accept"}]}))',
        ],
        [
            GATED + "def f(body): send(body)",
            GATED + 'def f(): each({"type": "approve", "reviewer": "kim"}, [])',
            GATED + 'def f(more): each({"type": "edit", **more}, [])',
            GATED + 'def f(more):\n d = {"type": "edit"}\n d.update(more)\n each(d, [])',
            GATED + 'def f(a):\n d = {"type": "edit"}\n d["edited_action"] = a\n each(d, [])',
            GATED + 'def fill(d): d["edited_action"] = 1\ndef f():\n d = {"type": "edit"}\n fill(d)\n each(d, [])',
            GATED + 'def f(k):\n if k == "no": k = "reject"\n each({"type": k}, [])\ndef g(): f("no")',
            GATED + 'def f(ps):\n by_id = {}\n for p in ps: by_id[p.id] = {"decisions": p.all}\n send(by_id)',
            GATED + ASKING + 'def f(): send("yes")',
            GATED + 'def f(other): other.invoke(Command(resume="yes"))',
        ],
    ),
    "thread-id-no-checkpointer": (
        [
            PLAIN + "def main():\n c = config(uuid.uuid4())\n while True: agent.invoke(say(input()), c)",
            PLAIN + 'def main():\n agent.invoke(say("I am Kim"), config("1"))\n agent.invoke(say("Who?"), config("1"))',
            PLAIN + "async def f(t, x): await asyncio.to_thread(agent.invoke, say(x), config(t))",
            PLAIN + "def f(t, x):\n for _ in agent.with_config(thread_id=t).stream(say(x)): pass",
            PLAIN + "class S:\n def __init__(self, a): self.a = a\n"
            " def f(self, t, x): self.a.invoke(say(x), config(t))\nS(agent)",
        ],
        [
            PLAIN + 'def main(): agent.invoke(say("Once"), config("1"))',
            PLAIN + "def f(qs):\n for i, q in enumerate(qs): agent.invoke(say(q), config(f'q{i}'))",
            PLAIN + "def f(t, x): agent.invoke(say(x), config(t))\ndef g(x): f(str(uuid.uuid4()), x)",
            PLAIN + 'def f(t, x):\n m = [x]\n m[:0] = load(t)\n agent.invoke({"messages": m}, config(t))',
            PLAIN + 'def f(t, x): agent.invoke(say(x), config(t))\ndef box(c): return c["configurable"]["thread_id"]',
            PLAIN + "def f(t, x): agent.invoke(say(x), config(t))\ndef start(s): agent.checkpointer = s",
        ],
    ),
    "checkpointer-per-request": (
        [
            PLAIN + "if __name__ == 'app':\n import streamlit\n"
            f" {NEW}.invoke(say(streamlit.chat_input()), config('1'))",
            PLAIN + f"def main():\n while True: {NEW}.invoke(say(input()), config('1'))",
            PLAIN + f"def f(t): {NEW}.invoke(Command(resume=1), config(t))",
            PLAIN + f"def f(t, x): {NEW}.invoke(say(x), config(t or uuid.uuid4()))",
            "def b(s=None): return create_agent(GPT, checkpointer=s or InMemorySaver())\nb()\n"
            "def f(t, x): b().invoke(say(x), config(t))",
        ],
        [
            PLAIN + f"def f(t):\n a = {NEW}\n while True: a.invoke(say(input()), config(t))",
            PLAIN + f"def f(t, x):\n a = {NEW}\n a.invoke(say(x), config(t))\n a.invoke(Command(resume=1), config(t))",
            PLAIN + f"def f(t, x, kept):\n a = {NEW}\n kept[t] = a\n a.invoke(say(x), config(t))",
            PLAIN + f"def f(x): {NEW}.invoke(say(x), config('1'))",
            f"_a = None\ndef b():\n global _a\n if _a is None: _a = {NEW}\n return _a\nb()\n"
            "def f(t, x): b().invoke(say(x), config(t))",
            "def b(s=InMemorySaver()): return create_agent(GPT, checkpointer=s)\nb()\n"
            "def f(t, x): b().invoke(say(x), config(t))",
        ],
    ),
    "config-key-ignored": (
        [
            "agent = create_agent(GPT).with_config(max_iterations=5)",
            PLAIN + "agent.with_config(recursion_limit=50)",
            PLAIN + "def f(x): agent.invoke(x, recursion_limit=50)",
            PLAIN + 'def f(x): agent.invoke(x, {"configurable": {"temperature": 1}})',
            PLAIN + 'm = ChatOpenAI().bind_tools([pay]).with_config(configurable={"model": "gpt-5"})',
        ],
        [
            'agent = create_agent(GPT).with_config(tags=["a"], user="kim")',
            PLAIN
            + 'a = agent.with_config(temperature=1)\ndef f(config): return config["configurable"].get("temperature")',
            PLAIN + "def f(model): return model.with_config(temperature=1)",
        ],
    ),
    "tool-error-unhandled": (
        [
            with_tool("if city in KNOWN: return 1\n raise KeyError(city)"),
            with_tool("try: return KNOWN[city]\n except KeyError: raise LookupError('Try another.')"),
            with_tool("check(city)", before="class Bad(ValueError): ...\ndef check(c):\n if not c: raise Bad()"),
            with_tool("if not city: raise Exception('Name one.')"),
        ],
        [
            with_tool("SEEN.append(city)\n if len(SEEN) > 9: raise OSError()", before="SEEN = []"),
            with_tool("if not KEY: raise ValueError('Set the key.')"),
            with_tool("if city == 'a': return 1\n raise ValueError(city)", "city: Literal['a']"),
            with_tool("if city != runtime.context: raise ValueError()", "city: str, runtime: ToolRuntime"),
            with_tool("try:\n  if not city: raise ValueError()\n except ValueError: return 'No.'"),
            with_tool("if city: raise Stop()", before="class Stop(Exception): ...\ntry: pass\nexcept Stop: pass"),
        ],
    ),
    "tool-arg-never-filled": (
        [
            'class Args(BaseModel):\n a: int\n@tool(args_schema=Args)\ndef t(a, b):\n "T."\ncreate_agent(GPT, [t])',
            with_tool("pass", "city: str, user: Annotated[str, InjectedToolArg()]"),
        ],
        [with_tool("pass", "city: str, rt: Annotated[ToolRuntime, InjectedToolArg]")],
    ),
    "tool-default-refused": (
        [with_tool("pass", "unit: Literal['c', 'f'] = 'k'"), with_tool("pass", "days: list[int] = None")],
        [with_tool("pass", "unit: Literal['c', None] = None"), with_tool("pass", "unit=None")],
    ),
    "hidden-tool-runs": (
        [hiding("return handler(request.override(tools=[pay] if request.state.get('is_admin') else []))")],
        [
            hiding("return handler(request.override(tools=[m for m in request.state['messages'] if m.role][:0]))"),
            hiding("return handler(request.override(tools=[*request.tools, *X.get(request.state.get('role'), ())]))"),
        ],
    ),
    "nonexistent-api": (
        [
            "create_agent(GPT, middleware=ToolRetryMiddleware())",
            "ToolRetryMiddleware(retries=2)\ncreate_agent(GPT)",
            "create_agent(GPT, prompt='Hi')",
            "options = {'llm': GPT}\ncreate_agent(**options)",
        ],
        ["def build(): return create_agent(GPT)\nbuild(prompt='Hi')"],
    ),
}


@pytest.mark.long
@pytest.mark.parametrize("rule", CASES)
def test_other_ways_to_write_it(project, rule):
    faults, near_misses = CASES[rule]
    files = {f"case_{number}.py": source for number, source in enumerate([*faults, *near_misses])}
    for name, source in files.items():
        project.write(name, HEAD + source)

    report = stacklint.check(*files)

    assert not any(target.broken_rules for target in report.targets)
    assert rule == "nonexistent-api" or not any(target.failure for target in report.targets)
    assert {files[each.span.path] for each in report.findings if each.rule == rule} == set(faults)


ROUTE = """
from fastapi import Depends
from langgraph.types import Command
from {module} import get_agent

def approve(config, agent=Depends(get_agent)):
    return agent.invoke(Command(resume=True), config){comment}
"""


def found_in(project, *files):
    project.write("shop/agent.py", f"{HEAD}{GATED}def get_agent(): return agent")
    for name, text in files:
        project.write(name, text)
    return [(each.rule, each.span.path) for each in stacklint.check("shop/agent.py").findings]


@pytest.mark.parametrize("module", ["shop.agent", ".agent", "agent", "shop.deps"])
def test_a_caller_that_the_target_never_imports_is_read(project, module):
    files = [
        ("shop/routes.py", ROUTE.format(module=module, comment="")),
        ("shop/deps.py", "from .agent import get_agent"),
    ]

    assert found_in(project, *files) == [("resume-payload-invalid", "shop/routes.py")]


def test_an_agent_is_followed_through_the_state_of_an_app(project):
    main = "from shop.agent import agent\nfrom shop import routes\ndef start(app): app.state.agent = agent"
    route = "from langgraph.types import Command\ndef f(request): request.app.state.agent.invoke(Command(resume=True))"

    assert found_in(project, ("main.py", main), ("shop/routes.py", route)) == [
        ("resume-payload-invalid", "shop/routes.py")
    ]


def test_the_caller_of_a_namesake_is_not_this_agents(project):
    files = [("bank/routes.py", ROUTE.format(module="agent", comment="")), ("bank/agent.py", "def get_agent(): ...")]

    assert found_in(project, *files) == []


def test_a_caller_can_be_excluded_or_ignored(project):
    ignored = ROUTE.format(module="shop.agent", comment="  # stacklint: ignore[resume-payload-invalid]")
    files = [("ignored.py", ignored), ("old.py", ROUTE.format(module="shop.agent", comment=""))]

    assert found_in(project, ("pyproject.toml", '[tool.stacklint]\nexclude = ["old.py"]'), *files) == []


def test_a_file_that_was_only_opened_is_not_judged_and_excuses_nothing(project):
    project.write("other.py", f"{HEAD}{PLAIN}agent.with_config(max_steps=1)\nconfig('1')['configurable']['thread_id']")
    chat = f"def chat(t, x): {NEW}.invoke(say(x), config(t))"
    project.write("agent.py", f"{HEAD}open('other.py').close()\n{chat}")

    assert [each.rule for each in stacklint.check("agent.py").findings] == ["checkpointer-per-request"]


@pytest.mark.parametrize(
    ("payload", "count"), [('{"type": "approve"}', 0), ('{"decisions": [{"type": "approve"}]}', 1)]
)
def test_a_gate_that_pauses_for_each_call_takes_one_decision(project, payload, count):
    if "interrupt_mode" not in inspect.signature(HumanInTheLoopMiddleware).parameters:
        pytest.skip("this release of langchain has one mode")
    source = GATED.replace("]}})", "]}}, interrupt_mode='per_call')").partition("def each")[0]
    project.write("agent.py", f"{HEAD}{source}def f(pause): send({{pause.id: {payload}}})")

    assert [each.rule for each in stacklint.check("agent.py").findings] == ["resume-payload-invalid"] * count
