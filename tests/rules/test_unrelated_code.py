"""Code that has nothing to do with an agent takes no finding away, and code that may have is named."""

import textwrap

import pytest
from support.cases import copy_case

import stacklint

UNRELATED = """
from types import SimpleNamespace

from langchain_core.callbacks import BaseCallbackHandler
from langgraph.checkpoint.memory import InMemorySaver as Saver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore as Shelf

shop = SimpleNamespace(after_tool_call=print)
shop.store = "Berlin"
shop.store, shop.checkpointer = Shelf(), Saver()
setattr(shop, "store", Shelf())
shop.after_tool_call("sold")
shop.KEY = "other"
report = {"files": 3}
report["files"] = dict(files=4)
PRICES = {"large": "anthropic:claude-sonnet-4-6", "small": "openai:gpt-4.1-mini", "cheap": "deepseek:deepseek-chat"}


def echo(state):
    return state


echoes = StateGraph(MessagesState)
echoes.add_node(echo).add_edge(START, "echo")
echoing = echoes.compile(checkpointer=Saver(), store=Shelf())


class Till(BaseCallbackHandler):
    KEY = "till"

    def open(self, store, checkpointer):
        global last_store, last_saver
        self.store = last_store = store
        self.checkpointer = last_saver = checkpointer

    def upload(self, client, path):
        client.post("/upload", files={"report": path})
        return echoing.invoke({"messages": [], "files": {}})
"""
CASES = [
    "backend-mismatch/bad_skills_on_disk_tools_on_state.py",
    "hook-unknown/bad_after_tool_call.py",
    "interrupt-no-checkpointer/bad_deep.py",
    "interrupt-no-checkpointer/bad_user_calls_factory.py",
    "interrupt-unknown-tool/bad_typo.py",
    "memory-not-found/bad_default_backend.py",
    "profile-key-unmatched/bad_other_vendor.py",
    "skills-not-found/bad_default_backend.py",
    "store-missing/bad_direct.py",
]


def checked(project, case, addition):
    file, _ = copy_case(case, project.folder)
    file.write_text(f"{file.read_text(encoding='utf-8')}\n{textwrap.dedent(addition)}", encoding="utf-8")
    report = stacklint.check(case)
    (target,) = report.targets
    assert not target.failure
    assert {gap.kind for gap in target.gaps} <= {"graph", "unseen"}, target.reason  # Nothing builds the added graphs.
    return [(each.rule, each.span.line, each.message) for each in report.findings], list(target.skipped_rules)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.long
def test_unrelated_code_changes_no_finding(project, case):
    findings, skipped = checked(project, case, "")

    assert case.partition("/")[0] in [rule for rule, *_ in findings]
    assert checked(project, case, UNRELATED) == (findings, skipped)
    assert case.partition("/")[0] not in skipped


@pytest.mark.parametrize(
    ("case", "addition"),
    [
        ("hook-unknown/bad_after_tool_call.py", "def tell(layers):\n    [each.after_tool_call() for each in layers]"),
        ("store-missing/bad_direct.py", "def attach(graph, shelf):\n    graph.store = shelf"),
        (
            "interrupt-no-checkpointer/bad_deep.py",
            "def finish(builder, saver):\n    return builder.compile(checkpointer=saver)",
        ),
        ("memory-not-found/bad_default_backend.py", "def ask(graph):\n    graph.invoke({'messages': [], 'files': {}})"),
    ],
)
def test_code_that_cannot_be_traced_makes_the_rule_skipped(project, case, addition):
    findings, skipped = checked(project, case, addition)

    assert skipped == [case.partition("/")[0]]
    assert skipped[0] not in [rule for rule, *_ in findings]


@pytest.mark.parametrize(
    "addition",
    [
        "def start(saver):\n    attach(agent, saver)\ndef attach(graph, saver):\n    graph.checkpointer = saver",
        "def start(saver):\n    return agent.with_config(tags=[]).copy({'checkpointer': saver})",
        """
        def flow(saver):
            builder = StateGraph(MessagesState)
            for name, node in {"desk": agent}.items():
                builder.add_node(name, node)
            graph = builder.compile()
            graph.checkpointer = saver
        """,
        """
        def wire(builder):
            builder.add_node("desk", agent)

        def flow(saver):
            builder = StateGraph(MessagesState)
            wire(builder)
            return builder.compile(checkpointer=saver)
        """,
        """
        class Flow:
            def __init__(self, saver):
                self.desk, self.builder = agent, StateGraph(MessagesState)
                self.builder.add_node("work", self.work)

            def work(self, state):
                return self.desk.invoke(state)

            def finish(self, saver):
                return self.builder.compile(checkpointer=saver)
        """,
    ],
)
def test_code_that_is_traced_to_the_agent_leaves_nothing_to_say(project, addition):
    assert checked(project, "interrupt-no-checkpointer/bad_deep.py", addition) == ([], [])


@pytest.mark.parametrize(
    ("test", "skipped"),
    [("True", False), ("request.tool_call['name'] in GATED", False), ("request.tool_call['name'] == 'mail'", True)],
)
def test_a_hook_that_asks_about_other_tools_is_no_sure_gate(project, test, skipped):
    project.write(
        "agent.py",
        f"""
        from langchain.agents import create_agent
        from langchain.agents.middleware import ShellToolMiddleware, wrap_tool_call
        from langgraph.types import interrupt

        GATED = ("mail", "shell")

        @wrap_tool_call
        def ask(request, handler):
            if {test}:
                interrupt(request.tool_call["name"])
            return handler(request)

        agent = create_agent("openai:gpt-4.1", middleware=[ShellToolMiddleware(), ask])
        """,
    )
    report = stacklint.check("agent.py", probe=False)

    assert report.findings == ()
    assert ("shell-without-approval" in report.targets[0].skipped_rules) == skipped


HOOKS = """
import functools
import inspect

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware

def convert(function):
    @functools.wraps(function)
    def converted(self, request, handler):
        return make_reply(function(self, request, handler))
    return converted

class Layer(AgentMiddleware):
{members}

class Other:
    KEY = "messages"

    def __init__(self):
        self.KEY = "other"

{helpers}
agent = create_agent("openai:gpt-4.1", middleware=[Layer()])
"""


@pytest.mark.parametrize(
    ("members", "found", "skipped"),
    [
        ("def before_model(self, state, runtime): step3(state)", ["state-mutated"], []),
        ("def before_model(self, state, runtime): step9(state)", ["state-mutated"], []),
        ("def before_model(self, state, runtime): step9({})", [], []),
        ("KEY = 'seen'\ndef before_model(self, state, runtime): return {self.KEY: 1}", ["state-key-undeclared"], []),
        (
            "@convert\ndef wrap_model_call(self, request, handler): return 'text'",
            [],
            ["handler-not-called", "hook-bad-return"],
        ),
        (
            "async def awrap_model_call(self, request, handler):\n"
            "    inspect.isawaitable(self.name)\n"
            "    return handler(request)",
            ["handler-not-awaited"],
            [],
        ),
    ],
)
def test_a_hook_is_followed_or_the_rule_is_skipped(project, members, found, skipped):
    helpers = ["def step0(state): state['seen'] = 1", *(f"def step{n + 1}(state): step{n}(state)" for n in range(9))]
    project.write("agent.py", HOOKS.format(members=textwrap.indent(members, "    "), helpers="\n".join(helpers)))

    report = stacklint.check("agent.py", probe=False)

    assert [finding.rule for finding in report.findings] == found
    assert [skip.rule for skip in report.targets[0].skips if skip.cause not in report.targets[0].gaps] == skipped
