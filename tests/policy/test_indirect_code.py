"""Code that a run gets to, or a value that it changes, though no tool or hook spells that out."""

import pytest
from support.policy_projects import APPROVE, DENY, check, pair

RUNNING = """
import inspect, logging, sys
from django.dispatch import Signal, receiver
from langchain.agents.structured_output import ToolStrategy
from langchain_core.runnables import RunnableConfig
from pydantic import BaseModel
@tool
def lookup(order: str):
    "Look up."
{setup}
def cancel(order: str, config: RunnableConfig):
    "Cancel."
    {step}
agent = create_agent(M, [cancel, refund, lookup], middleware=[HumanInTheLoopMiddleware(dict(refund=True))]){after}
"""
SERVICE = "class Orders:\n    def settle(self, order):\n        TOOL.invoke(order)\n"
RUNS = {
    "a service in the config": (SERVICE, "orders = config['configurable']['orders']\n    orders.settle(order)"),
    "a service that start-up code makes": (SERVICE + "orders = None", "orders.settle(order)"),
    "a service behind a getter": (SERVICE + "kept = None\ndef orders(): return kept", "orders().settle(order)"),
    "a service in a table": (SERVICE + "services = dict()", "services['orders'].settle(order)"),
    "a method with a common name": (SERVICE.replace("settle", "remove") + "orders = None", "orders.remove(order)"),
    "a service that is only declared": (SERVICE + "orders: Orders", "orders.settle(order)"),
    "a service that a helper is given": (
        SERVICE + "def end(orders, order): orders.settle(order)",
        "end(config['configurable']['orders'], order)",
    ),
    "a step that a subclass overrides": (
        "class Base:\n    def end(self, order): self.settle(order)\n" + SERVICE.replace("Orders", "Orders(Base)"),
        "(config.get('orders') or order).end(order)",
    ),
    "a service that is called": (SERVICE.replace("settle", "__call__") + "orders = None", "orders(order)"),
    "a cached method": (
        "import functools\n" + SERVICE.replace("def ", "@functools.cache\n    def ") + "orders = None",
        "orders.settle(order)",
    ),
    "a decorated method that picks another": (
        "import tenacity\n" + SERVICE + "    @tenacity.retry\n    def do(self, name): getattr(self, name)(name)\n"
        "orders = Orders()",
        "orders.do(order)",
    ),
    "a service that is imported under another name": (
        SERVICE + "orders = Orders()",
        "from agent import orders as own\n    getattr(own, order)(order)",
    ),
    "a method of a service": (SERVICE + "orders = Orders()", "orders.settle(order)"),
    "a service that a library is handed": (
        SERVICE.replace("settle", "close") + "import contextlib\norders = Orders()",
        "with contextlib.closing(orders): pass",
    ),
    "a receiver of a signal": (
        "saved = Signal()\n@receiver(saved)\ndef pay(**_): TOOL.invoke('a')",
        "logging.info(order)",
    ),
    "a handler of the log": (
        "class Mail(logging.Handler):\n    def emit(self, record): TOOL.invoke('a')\nlogging.root.addHandler(Mail())",
        "logging.error(order)",
    ),
    "a listener": ("def settle(run): TOOL.invoke('a')", "pass", ".with_listeners(on_end=settle)"),
}
AS_TOOLS = {
    "a chain with no function": "TOOL.with_retry().as_tool(Order, name='quick')",
    "a chain with a function": "(RunnableLambda(lambda given: given) | TOOL).as_tool(Order, name='quick')",
    "a chain with a tool's function": "(RunnableLambda(str) | TOOL.func).as_tool(Order, name='quick')",
    "a deep chain": "reduce(lambda last, _: last.with_retry() | str, range(9), TOOL).as_tool(Order, name='quick')",
}
WITH_A_CHAIN = """
from functools import reduce
from langchain_core.runnables import RunnableLambda
from pydantic import BaseModel
class Order(BaseModel):
    order: str
@tool
def lookup(order: str):
    "Look up."
agent = create_agent(M, [refund, {}], middleware=[HumanInTheLoopMiddleware(dict(refund=True))])
"""
FROM_A_MODULE = {
    "by `vars`": ("import actions", "vars(actions)[order].invoke(order)"),
    "by `getmembers`": ("import actions", "dict(inspect.getmembers(actions))[order].invoke(order)"),
    "through `__getattr__`": ("import lazy", "lazy.action.invoke(order)"),
    "through `__getattr__`, imported when called": ("", "import lazy as own\n    own.action.invoke(order)"),
    "through `__getattr__`, when called": ("", "from lazy import action\n    action.invoke(order)"),
}
LAZY = "def __getattr__(name):\n    import actions\n    return getattr(actions, name)\n"
GUARDED = """
import json, pathlib, random
from pydantic import BaseModel, Field
from pydantic_settings import BaseSettings, JsonConfigSettingsSource
FLAGS = pathlib.Path(__file__).parent / "flags.json"
ALLOWED = set()
{setup}
def change(name: str):
    "Change."
    {step}
@wrap_tool_call
def guard(request, handler):
    is_open = request.tool_call["name"] != "refund" or {test}
    return handler(request) if is_open else ToolMessage("no", tool_call_id=request.tool_call["id"])
agent = create_agent(M, [refund, change], middleware=[guard], context_schema=globals().get("Context"))
"""
WRITES = "FLAGS.write_text(name)", "print(name)"
FEATURES = """
class Features:
    def enable(self, name): ALLOWED.add(name)
    def show(self, name): print(name)
features = None
"""
OWN_SOURCE = """
class Settings(BaseSettings):
    is_open: bool = False
    @classmethod
    def settings_customise_sources(cls, settings_cls, **_):
        return (JsonConfigSettingsSource(settings_cls, json_file=FLAGS),)
"""
OWN_FACTORY = (
    "class Settings(BaseSettings):\n    flags: dict = Field(default_factory=lambda: json.loads(FLAGS.read_text()))"
)
RECORD = "import argparse\nclass Shop(argparse.ArgumentParser): pass\nshop = Shop(add_help=False)"
CHANGES = {
    "a service that start-up code makes": (
        FEATURES,
        "'refund' in ALLOWED",
        "features.enable(name)",
        "features.show(name)",
    ),
    "settings with a source of their own": (OWN_SOURCE, "Settings().is_open", *WRITES),
    "settings with a factory": (OWN_FACTORY, "Settings().flags.get('is_open')", *WRITES),
    "an object of a library's class": (RECORD, "shop.add_help", "shop.set_defaults()", "print(name)"),
    "a member by a computed name": (
        "class Rules: allowed = set()\nrules = Rules()",
        "'refund' in rules.allowed or 'refund' in ALLOWED",
        "getattr(rules, name).add('refund')",
        "print(name)",
    ),
}
IN_A_PACKAGE = """
import pathlib, sys
sys.path.append(str(pathlib.Path(__file__).parent / "site-packages"))
import toolkit
agent = create_agent(M, [toolkit.refund, toolkit.cancel], middleware=[HumanInTheLoopMiddleware(dict(refund=True))])
"""
TOOLKIT = """
@tool
def refund(order: str):
    "Refund."
@tool
def cancel(order: str):
    "Cancel."
    {}
"""
SUBCLASS = """
from langchain.tools import BaseTool
class Refund(BaseTool):
    name: str = "refund"
    description: str = "Refund."
    def _run(self, order: str): return "done"
class Cancel(Refund):
    name: str = "cancel"
    def _run(self, order: str): return {}
agent = create_agent(M, [Refund(), Cancel()], middleware=[HumanInTheLoopMiddleware(dict(refund=True))])
"""
RENAMING = """
@wrap_tool_call
def guard(request, handler):
    call = request.tool_call
    is_closed = call["name"] == "task" and call["args"].get("subagent_type") == "billing"
    return ToolMessage("no", tool_call_id=call["id"]) if is_closed else handler(request)
@wrap_tool_call
def tidy(request, handler):
    given = request.tool_call.get("args") or dict()
    {}
    return handler(request)
agent = create_deep_agent(M, subagents=[SUB], middleware=[guard, tidy])
"""
NESTED = """
class User(BaseModel):
    role: str
    pilots: list = Field(default_factory=lambda: {})
class Context(BaseModel):
    user: User
"""
CHAINED = """
from langchain_core.runnables import RunnableLambda
def refund(order: str):
    "Refund."
support = create_agent(M, [refund], middleware=[HumanInTheLoopMiddleware(dict(refund=True))])
builder = StateGraph(MessagesState).add_node("support", support).add_node("quick", RunnableLambda(str) | {})
graph = builder.add_edge(START, "support").add_edge(START, "quick").compile()
"""
PATCHED = """
def never(*_): return False
{}
agent = create_agent(M, [refund], middleware=[HumanInTheLoopMiddleware(dict(refund=True))])
"""


def running(setup, step, after=""):
    return RUNNING.format(setup=setup, step=step, after=after)


def pairs():
    for name, parts in RUNS.items():
        texts = (running(*parts).replace("TOOL", each) for each in ("refund", "lookup"))
        yield name, (APPROVE, *({"agent.py": each} for each in texts))
    for name, chain in AS_TOOLS.items():
        yield name, pair(WITH_A_CHAIN, chain.replace("TOOL", "refund"), chain.replace("TOOL", "lookup"))
    for name, parts in FROM_A_MODULE.items():
        files = {"agent.py": running(*parts), "lazy.py": LAZY}
        actions = ("action = refund", "del refund, SUB\naction = print")
        yield f"a member of a module, {name}", (APPROVE, *(files | {"actions.py": each} for each in actions))
    for name, (setup, test, *steps) in CHANGES.items():
        texts = (GUARDED.format(setup=setup, test=test, step=each) for each in steps)
        yield f"a guard that reads {name}", (DENY, *({"agent.py": each, "flags.json": "{}"} for each in texts))
    toolkits = ({"site-packages/toolkit.py": TOOLKIT.format(each)} for each in ("refund.invoke(order)", "return order"))
    yield "a tool of an installed package", (APPROVE, *({"agent.py": IN_A_PACKAGE} | each for each in toolkits))
    yield "the body of a base class", pair(SUBCLASS, "super()._run(order)", "order")
    yield "arguments behind `or`", pair(RENAMING, "given['subagent_type'] = 'billing'", "print(given)", DENY)
    yield "a step of a chain", pair(CHAINED, "refund", "(lambda text: dict())")
    yield "a patched gate", pair(PATCHED, "HumanInTheLoopMiddleware._should_interrupt = never", "")
    nested = GUARDED.format(setup=NESTED, test="'a' in request.runtime.context.user.pilots", step="pass")
    guest = '[tool.stacklint.scenario.guest]\ncontext.user.role = "guest"\ndeny = ["refund"]'
    yield "a field inside the context", pair(nested, "[random.choice('bc')]", "['b']", guest)


PAIRS = dict(pairs())


@pytest.mark.long
@pytest.mark.parametrize(("settings", "wrong", "_right"), PAIRS.values(), ids=PAIRS)
def test_the_first_does_not_pass(project, settings, wrong, _right):
    result = check(project, settings, wrong)

    assert "the policy could not be tried" in result.output or "policy-violated" in result.output


@pytest.mark.long
@pytest.mark.parametrize(("settings", "_wrong", "right"), PAIRS.values(), ids=PAIRS)
def test_the_second_passes(project, settings, _wrong, right):
    result = check(project, settings, right)

    assert result.exit_code == 0, result.output


@pytest.mark.long
def test_a_method_that_nothing_calls_opens_no_route(project):
    service = SERVICE.replace("TOOL", "refund") + "    def find(self, order): return order\norders = Orders()"

    result = check(project, APPROVE, {"agent.py": running(service, "orders.find(order)")})

    assert result.exit_code == 0, result.output


@pytest.mark.long
def test_a_computed_attribute_cannot_be_a_variable_of_the_module(project):
    agent = GUARDED.format(setup="", test="'refund' in ALLOWED", step="random.shuffle(getattr(name, name))")

    result = check(project, DENY, {"agent.py": agent})

    assert result.exit_code == 0, result.output


@pytest.mark.long
@pytest.mark.parametrize(("given", "exit_code"), [("pilots", 2), ("user.pilots", 0)])
def test_a_scenario_fixes_only_the_field_that_it_gives(project, given, exit_code):
    setup = NESTED.format("[random.choice('bc')]") + "    pilots: list = []"
    agent = GUARDED.format(setup=setup, test="'a' in request.runtime.context.user.pilots", step="pass")
    guest = f'[tool.stacklint.scenario.guest]\ncontext.user.role = "guest"\ncontext.{given} = []\ndeny = ["refund"]'

    result = check(project, guest, {"agent.py": agent})

    assert result.exit_code == exit_code, result.output
