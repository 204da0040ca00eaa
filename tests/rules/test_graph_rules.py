"""The rules on graphs, on the many ways to write a fault, and held against what LangGraph really does."""

import itertools
import random
import runpy
import textwrap

import pytest
from langgraph.errors import InvalidUpdateError

import stacklint

PRELUDE = '''
import functools, operator, os
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Annotated, Literal, TypedDict

from langchain.agents import create_agent
from langchain.chat_models import init_chat_model
from langchain.tools import InjectedState, InjectedToolCallId, ToolRuntime, tool
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, create_react_agent, tools_condition
from langgraph.types import Command, Overwrite, Send, interrupt
from pydantic import BaseModel

GPT = "openai:gpt-4.1"

class S(TypedDict, total=False):
    text: str
    kind: str
    out: str
    log: Annotated[list, operator.add]

def idle(state): return {"log": ["idle"]}

def build(edges, state=S, routers=(), **nodes):
    """`edges` is such as "^a ab", where `^` is the start. A node that is not given only logs."""
    builder = StateGraph(state)
    for name in sorted({*edges.replace(" ", "").replace("^", ""), *nodes}):
        builder.add_node(name, nodes.get(name, idle))
    for source, target in (pair for pair in edges.split() if len(pair) == 2):
        builder.add_edge(START if source == "^" else source, target)
    for router in routers:
        builder.add_conditional_edges(*router)
    return builder.compile()
'''
JOIN, GOTO, ROUTE, TWICE = "join-runs-twice", "goto-beside-edge", "route-unknown-target", "list-added-twice"
KEY, CONFLICT = "state-key-undeclared", "parallel-state-conflict"
RESUME, HANDOFF = "work-before-interrupt", "handoff-breaks-history"


PARALLEL = "handoff-loses-parallel-call"
CHOOSING = """
class Way(BaseModel): next: Literal["b", "FINISH"]
model = init_chat_model(GPT).with_structured_output(Way)
def by_kind(state): return state["kind"]
"""
CALLING = """
@tool
def to_b():
    "Hand over."
    return Command(goto="b")
@tool(return_direct=True)
def ping():
    "Ping."
model = init_chat_model(GPT)
def a(state): return {"messages": [model.bind_tools([to_b, ping]).invoke(state["messages"])]}
def b(state): return {"messages": [model.invoke(state["messages"])]}
def on_call(name): return lambda state: name if state["messages"][-1].tool_calls else END
def first(state): return {"messages": [ToolMessage("ok", tool_call_id=state["messages"][-1].tool_calls[0]["id"])]}
def every(state):
    return {"messages": [ToolMessage("ok", tool_call_id=each["id"]) for each in state["messages"][-1].tool_calls]}
"""


def handing(messages, receiver="create_agent(GPT)", tools="", goto="'b'"):
    return f"""
        @tool
        def ping() -> str:
            "Ping."
        @tool
        def over(state: Annotated[dict, InjectedState], call: Annotated[str, InjectedToolCallId]):
            "Hand over."
            done = ToolMessage("ok", tool_call_id=call)
            return Command(graph=Command.PARENT, goto={goto}, update={{"messages": {messages}}})
        a = create_react_agent(GPT, [over{tools}])
        b = {receiver}
        build("^a", MessagesState, a=a, b=b)
    """


CASES = [
    (JOIN, "build('^a ab ac bc')"),
    (JOIN, "build('^a ^b ad bc cd', routers=[('d', lambda s: 'b' if s['text'] else END)])"),
    (JOIN, "build('^a ^b ad c cb', routers=[('b', lambda s: 'c' if s['text'] else 'd')])"),
    (JOIN, "build('^a bd ce ed', routers=[('a', lambda s: ['b', 'c'], ['b', 'c'])])"),
    (JOIN, "build('^a bd ce ed', a=lambda s: Command(goto=['b', 'c']))"),
    (None, "build('^a ^b ac bc', routers=[('c', lambda s: 'a' if s['text'] else END)])"),
    (None, "build('^a ^b ac bc d ed', routers=[('c', lambda s: s['kind'], ['d', 'e'])])"),
    (None, "build('^a ^b bc cd', routers=[('a', lambda s: 'd' if len(s['log']) > 2 else END)])"),
    (JOIN, "build('^a ^b bc cd', routers=[('a', lambda s: 'd' if s['text'] else END)])"),
    (JOIN, "build('^a bd ce ed', routers=[('a', lambda s: [name for name in s['text']], ['b', 'c'])])"),
    (None, "build('^a bd ce ed', routers=[('a', lambda s: s['text'], ['b', 'c'])])"),
    (None, """
        def pick(state):
            names = []
            if state["kind"] == "x": names.append("b")
            else: names.append("c")
            return names
        build('^a bd ce ed', routers=[('a', pick)])
    """),
    (GOTO, "build('^a ab c', routers=[('a', lambda s: s['kind'], ['b', 'c'])])"),
    (GOTO, "build('^a ab ca', a=lambda s: Command(goto='c') if s['text'] else {})"),
    (GOTO, "build('^a ab', a=lambda s: Command(goto=[Send('b', {}) for _ in s['text']]))"),
    (GOTO, """
        class Gate:
            def __call__(self, state) -> Command[Literal["b", "c"]]:
                return Command(goto=state["kind"])
        build('^a ab c', a=Gate())
    """),
    (GOTO, '''
        @tool
        def stop(runtime: ToolRuntime):
            "Stop."
            return Command(goto=END, update={"messages": [ToolMessage("ok", tool_call_id=runtime.tool_call_id)]})
        create_react_agent(GPT, [stop])
    '''),
    (None, "build('^a ab c', a=lambda s: Command(goto='c'))"),
    (None, "build('^a ab', a=lambda s: Command(goto='b', update={'out': 'x'}))"),
    (ROUTE, "build('^a b', routers=[('a', lambda s: 'b' if s['text'] else 'end')])"),
    (ROUTE, "build('^a b', routers=[('a', lambda s: 'b' if s['text'] else END, ['b'])])"),
    (ROUTE, "build('^a b', routers=[('a', lambda s: [Send('c', {}) for _ in s['text']], ['b'])])"),
    (ROUTE, "TABLE = {'x': 'b', 'y': 'c'}\nbuild('^a b', routers=[('a', lambda s: TABLE.get(s['kind'], END))])"),
    (ROUTE, "build('^a b', a=lambda s: {'kind': 'y'}, routers=[('a', lambda s: s['kind'], {'x': 'b'})])"),
    (ROUTE, "build('^a b', a=lambda s: Command(goto='B'))"),
    (ROUTE, """
        async def pick(state) -> Literal["b", "__end__"]:
            match state["kind"]:
                case "x": return "b"
                case "y": return "c"
            return END
        build('^a b c', routers=[('a', pick)])
    """),
    (ROUTE, """
        class Way(Enum):
            ON = 1
            BACK = 2
        build('^a b', routers=[('a', lambda s: Way.ON if s['text'] else Way.BACK, {Way.ON: 'b'})])
    """),
    (ROUTE, """
        def pick(state) -> Literal["x", "y"]: return state["kind"]
        build('^a b', routers=[('a', pick, {'x': 'b'})])
    """),
    (ROUTE, CHOOSING + "build('^a b', a=lambda s: Command(goto=model.invoke('Who?').next))"),
    (ROUTE, CHOOSING + "build('^a b', a=lambda s: {'kind': model.invoke('?').next}, routers=[('a', by_kind, ['b'])])"),
    (None, CHOOSING + "def boss(s):\n way = model.invoke('?')\n return END if way.next == 'FINISH' else way.next\n"
        "build('^a b', routers=[('a', boss)])"),
    (None, "build('^a b', routers=[('a', lambda s: True if s['text'] else False, {1: 'b', 0: END})])"),
    (ROUTE, "build('^a b', routers=[('a', lambda s: len(s['text']) > 3, {'True': 'b', 'False': END})])"),
    (ROUTE, "def pick(s):\n if s['text']: return 'b'\nbuild('^a b', routers=[('a', pick)])"),
    (None, "def pick(s):\n if s['kind'] == 'x': return 'b'\n elif s['kind'] == 'y': return END\n"
        "build('^a b', routers=[('a', pick)])"),
    *(
        (rule, CALLING + f"model = model.bind(tool_choice={choice!r})\n"
            "def a(s): return {'messages': [model.invoke(s['messages'], tools=[{'type': 'function', 'function': "
            "{'name': 'ping'}}])]}\n"
            "def pick(s):\n if s['messages'][-1].tool_calls: return END if len(s['messages']) > 9 else 't'\n"
            "build('^a', MessagesState, [('a', pick)], a=a, t=ToolNode([ping]))")
        for rule, choice in [(ROUTE, "auto"), (None, "required")]
    ),
    (None, "REVIEW = False\nbuild('^a b', routers=[('a', lambda s: 'c' if REVIEW and s['text'] else 'b')])"),
    (None, """
        def boss(state):
            goto = "b" if state["text"] else "FINISH"
            if goto == "FINISH": goto = END
            return Command(goto=goto)
        build('^a b', a=boss)
    """),
    (KEY, "build('^a', a=lambda s: Command(update=dict(ouut='x')))"),
    (KEY, """
        def scored(): return {"score": 1}
        async def rate(limit, state):
            update = {"out": "x"}
            update.update(scored())
            return update
        build('^a', a=functools.partial(rate, 3))
    """),
    (KEY, """
        def rate(state):
            state["score"] = 1
            return state
        class Plain(TypedDict): text: str
        build('^a ab', Plain, a=rate, b=lambda s: {"text": str(s["score"])})
    """),
    (None, "build('^a b', a=lambda s: {'next': 'b'},\n    routers=[('a', lambda s: s['next'])])"),
    (None, """
        class Private(TypedDict): score: int
        def use(state: Private): return {"out": str(state["score"])}
        build('^a ab', a=lambda s: {"score": 1}, b=use)
    """),
    (None, """
        def nested(node):
            @functools.wraps(node)
            def wrapper(state): return {"out": str(node(state))}
            return wrapper
        build('^a', a=nested(lambda s: {"score": 1}))
    """),
    (CONFLICT, "def put(s): return {'out': 'x'}\nbuild('^a ^b ac bd', c=put, d=put)"),
    (CONFLICT, "def put(s): return {'out': 'x'}\nbuild('^a', b=put, c=put, routers=[('a', lambda s: ['b', 'c'])])"),
    (CONFLICT, "def put(key): return lambda s: {key: 'x'}\nbuild('^a ^b', a=put('out'), b=put('out'))"),
    (None, "def put(key): return lambda s: {key: 'x'}\nbuild('^a ^b', a=put('out'), b=put('kind'))"),
    (CONFLICT, """
        class P(BaseModel):
            text: str
            out: str = ""
        def one(state): return state.model_copy(update={"out": state.text})
        def two(state): return state
        build('^a ^b', P, a=one, b=two)
    """),
    (CONFLICT, """
        class Plain(TypedDict):
            text: str
            out: str
            kind: str
        a = build('^x', Plain, x=lambda s: {"out": s["text"]})
        b = build('^x', Plain, x=lambda s: {"kind": s["text"]})
        build('^a ^b', Plain, a=a, b=b)
    """),
    (CONFLICT, """
        def spread(state):
            sends = []
            for letter in state["text"]: sends.append(Send("b", {"text": letter}))
            return Command(goto=sends)
        build('^a', a=spread, b=lambda s: {"out": s["text"]})
    """),
    (None, """
        def spread(state): return [Send(name, state) for name in ("b", "c")]
        def one(state): return {"out": "x"}
        build('^a', b=one, c=lambda s: {"kind": "x"}, routers=[('a', spread)])
    """),
    (None, """
        def one(state): return {"out": "x"} if state["kind"] == "x" else {}
        def two(state): return {"out": "y"} if state["kind"] == "y" else {}
        build('^a ^b', a=one, b=two)
    """),
    (TWICE, "build('^a ab', b=lambda s: {'log': s['log'] + ['b']})"),
    (TWICE, "build('^a ab', b=lambda s: {**s, 'out': 'x'})"),
    (TWICE, "inner = build('^x')\nbuild('^a ab', b=lambda s: inner.invoke(s))"),
    (TWICE, """
        def wrap(graph):
            async def run(state): return {"log": (await graph.ainvoke({"log": state["log"]}))["log"]}
            return run
        build('^a ab', b=wrap(build('^x')))
    """),
    (TWICE, "class T(TypedDict): messages: Annotated[list, operator.add]\nbuild('^a', T, a=create_agent(GPT))"),
    (TWICE, """
        def extend(old, new):
            if old is None: old = []
            return old + (new or [])
        @dataclass
        class D: log: Annotated[list, extend] = field(default_factory=list)
        build('^a ab', D, b=build('^x', D))
    """),
    (None, "build('^a ab', b=lambda s: {'log': Overwrite(s['log'] + ['b'])})"),
    (None, "inner = build('^x')\nbuild('^a ab', b=lambda s: inner.invoke({'text': s['text']}))"),
    (None, "inner = build('^x')\nbuild('^a ab', b=lambda s: {'log': inner.invoke(s)['log'][len(s['log']):]})"),
    (None, "build('^a', b=build('^x'), routers=[('a', lambda s: [Send('b', {'text': 'x'})])])"),
    (None, "build('^a ab', MessagesState, a=create_agent(GPT),\n    b=create_agent(GPT))"),
    (RESUME, """
        def make(model):
            async def review(state):
                plan = await model.with_structured_output(S).ainvoke(state["text"])
                return {"out": confirm(plan)}
            return review
        def confirm(plan): return interrupt(plan)
        build('^a', a=make(init_chat_model(GPT)))
    """),
    (RESUME, """
        def review(state):
            if not state.get("out"): state["out"] = init_chat_model(GPT).invoke("Write.").text
            return {"kind": interrupt(state["out"])}
        build('^a', a=review)
    """),
    (RESUME, """
        model, approval = init_chat_model(GPT), build('^x', x=lambda s: {"kind": interrupt(s["out"])})
        build('^a', a=lambda s: {"kind": approval.invoke({"out": model.invoke("Write.").text})["kind"]})
    """),
    (None, "model = init_chat_model(GPT)\nbuild('^a', a=lambda s: {'out': model.invoke(interrupt('Topic?')).text})"),
    (None, """
        model, drafts = init_chat_model(GPT), {}
        def review(state):
            if state["text"] not in drafts: drafts[state["text"]] = model.invoke("Write.")
            return {"kind": interrupt(drafts[state["text"]])}
        build('^a', a=review)
    """),
    (HANDOFF, handing("state['messages']")),
    (HANDOFF, handing("state['messages'][:-1] + [done]")),
    (PARALLEL, handing("[state['messages'][-1], done]", tools=", ping")),
    (HANDOFF, CALLING + "build('^a b', MessagesState, [('a', on_call('b'))], a=a, b=b)"),
    (HANDOFF, CALLING + "build('^a', MessagesState, [('a', on_call('t'))], a=a, b=b, t=ToolNode([to_b]))"),
    (PARALLEL, CALLING + "build('^a cb', MessagesState, [('a', on_call('c'))], a=a, b=b, c=first)"),
    (None, CALLING + "build('^a cb', MessagesState, [('a', on_call('c'))], a=a, b=b, c=every)"),
    (None, CALLING + "build('^a ta', MessagesState, [('a', on_call('t'))], a=a, t=ToolNode([ping]))"),
    (HANDOFF, CALLING + "worker = create_agent(GPT, [ping])\n"
        "build('^a ab', MessagesState, a=lambda s: {'messages': [worker.invoke(s)['messages'][-1]]}, b=b)"),
    (HANDOFF, handing("[]", goto="[Send('b', state)]")),
    (None, handing("state['messages'] + [done]")),
    (None, handing("state['messages'][:-1]", tools=", ping")),
    (None, handing("[done]", receiver="lambda s: {'messages': [init_chat_model(GPT).invoke(s['messages'][0].text)]}")),
]  # fmt: skip


@pytest.mark.long
def test_each_way_to_write_a_fault_is_found_and_no_near_miss(project):
    sources = {f"case_{number}.py": textwrap.dedent(source) for number, (_, source) in enumerate(CASES)}
    for name, source in sources.items():
        project.write(name, PRELUDE + source)

    report = stacklint.check(*sources)

    assert not [target.target for target in report.targets if target.failure or target.broken_rules]
    rules = {JOIN, GOTO, ROUTE, TWICE, KEY, CONFLICT, RESUME, HANDOFF, PARALLEL}
    found = [{each.rule for each in report.findings if each.span.path == name} & rules for name in sources]
    wrong = [f"{got}: {source}" for got, (rule, source) in zip(found, CASES, strict=True) if got != {rule} - {None}]
    assert not wrong, "\n".join(wrong)


def random_graph(number, chance, *, is_static):
    """Edges go only forwards. Some nodes write the one key that has no reducer. Each router tests its own letter."""
    names, builder = [f"{letter}{number}" for letter in "abcdef"], f"g{number}"
    lines = [f"{builder} = StateGraph(S).add_edge(START, {names[0]!r})"]
    for name in names:
        update = "'out': 'x', " if chance.random() < 0.25 else ""
        defer = not is_static and chance.random() < 0.1
        lines.append(f"{builder}.add_node({name!r}, lambda s: {{{update}'log': [{name!r}]}}, defer={defer})")
    routed = (
        {}
        if is_static
        else {
            name: chance.sample([*names[names.index(name) + 1 :], "__end__"], 2)
            for name in chance.sample(names[1:4], 2)
        }
    )
    pairs = (pair for pair in itertools.combinations(names, 2) if pair[0] not in routed)
    lines += [f"{builder}.add_edge{pair}" for pair in pairs if chance.random() < (0.33 if is_static else 0.45)]
    for letter, (name, (one, other)) in zip("xy", routed.items(), strict=False):
        lines.append(
            f"{builder}.add_conditional_edges({name!r}, lambda s: {one!r} if {letter!r} in s['text'] else {other!r})"
        )
    return "\n".join([*lines, f"graph{number} = {builder}.compile()\n"])


def fault_in_run(graph, text):
    try:
        log = graph.invoke({"text": text})["log"]
    except InvalidUpdateError:
        return CONFLICT
    return JOIN if len(set(log)) < len(log) else None


@pytest.mark.parametrize("is_static", [True, False])
def test_each_finding_shows_in_a_run_and_on_static_edges_none_is_missed(project, is_static):
    chance, count = random.Random(3), 40
    source = "".join(random_graph(number, chance, is_static=is_static) for number in range(count))
    graphs = runpy.run_path(str(project.write("graphs.py", PRELUDE + source)))
    found, seen = stacklint.check("graphs.py").findings, set()

    for number in range(count):
        nodes = tuple(f"`{letter}{number}`" for letter in "abcdef")
        rules = {each.rule for each in found if each.message.startswith(nodes)}
        faults = {fault_in_run(graphs[f"graph{number}"], text) for text in ("", "x", "y", "xy")} - {None}
        # A conflict ends the run before a join may show.
        assert CONFLICT in faults or rules <= faults, number
        assert faults <= rules or not is_static, number
        seen |= rules

    assert seen == {JOIN, CONFLICT}
