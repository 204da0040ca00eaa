"""The rehearsal does no harm, and raises no alarm over its own inventions."""

import sqlite3
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

import stacklint
from stacklint.snapshot.pairing import first_breach
from stacklint.snapshot.rehearsal import Block, Sent, SentMessage
from stacklint.worker.probe.rehearsal.scripts import LONG_TURNS

HEADER = '''
import contextvars, json, os, sqlite3
from typing import Any, NotRequired
from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import *
from langchain.tools import BaseTool, tool
from langchain_core.messages import *
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import interrupt

class State(AgentState):
    tenant: NotRequired[Any]
    rounds: NotRequired[int]

@tool
def search(query: str) -> str:
    """Search the manual."""
    os.abort()

MODEL, TOOLS = "openai:gpt-4.1", [search]
'''
FOOTER = """
agent = create_agent(
    MODEL, TOOLS, system_prompt="Help.", middleware=[hook], state_schema=State, checkpointer=InMemorySaver()
)
"""
OURS = {
    "a value that the caller supplies": """
        @after_agent
        def hook(state, runtime):
            print(state.get("tenant", {}).name)
    """,
    "an answer to a pause": """
        @wrap_tool_call
        def hook(request, handler):
            return handler(request) if interrupt("May I?").is_approved else ToolMessage("No.", tool_call_id="")
    """,
    "a long but bounded loop": """
        @after_agent(can_jump_to=["model"])
        def hook(state, runtime):
            if state.get("rounds", 0) < 50:
                return {"rounds": state.get("rounds", 0) + 1, "messages": [("user", "More.")], "jump_to": "model"}
    """,
    "a refusal that is swallowed": """
        @after_model
        def hook(state, runtime):
            try:
                os.system("true")
            except OSError:
                state["messages"][-1].no_such_attribute
    """,
}


def rehearsed(project, body, **options):
    project.write("agent.py", HEADER + textwrap.dedent(body) + FOOTER)
    return stacklint.check("agent.py", rehearse=True, **options)


def faults(report):
    return [finding.rule for finding in report.findings if finding.severity != "info"]


@pytest.mark.parametrize("cause", OURS)
@pytest.mark.long
def test_trouble_of_our_making_is_a_gap_and_no_finding(project, cause):
    report = rehearsed(project, OURS[cause])

    assert faults(report) == []
    assert {gap.name.partition(":")[0] for gap in report.targets[0].gaps} == {"not-rehearsed"}


def test_a_dry_run_is_no_repeat(project):
    body = """
        DRY = contextvars.ContextVar("dry")

        @wrap_tool_call
        def hook(request, handler):
            token = DRY.set(True)
            handler(request)
            DRY.reset(token)
            return handler(request)
    """

    assert faults(rehearsed(project, body)) == []


def test_a_thinking_model_answers_in_blocks(project):
    body = """
        from langchain_anthropic import ChatAnthropic
        MODEL = ChatAnthropic(model="claude-sonnet-4-6", thinking={"type": "enabled", "budget_tokens": 2000})

        @after_agent
        def hook(state, runtime):
            if state["messages"][-1].text:
                print(state["messages"][-1].content[-1]["text"])
    """

    report = rehearsed(project, body)

    assert (faults(report), report.targets[0].status) == ([], "ok")


def test_a_hook_may_rely_on_a_thread_that_the_import_started(project):
    body = """
        from concurrent.futures import ThreadPoolExecutor
        pool = ThreadPoolExecutor(1)
        pool.submit(print).result()

        @after_model
        def hook(state, runtime):
            pool.submit(print).result()
            print(state["messages"][-1].text.split()[0])
    """

    assert faults(rehearsed(project, body)) == ["hook-crashes"]


def test_a_given_result_lets_the_rehearsal_go_on(project):
    body = """
        @wrap_tool_call
        def hook(request, handler):
            result = handler(request)
            print(json.loads(result.content)["total"])
            return result
    """
    assert "tool-results" in rehearsed(project, body).targets[0].reason

    project.write("pyproject.toml", "[tool.stacklint]\ntool-results = { search = { total = 3 } }")

    assert rehearsed(project, body).targets[0].status == "ok"


@pytest.mark.parametrize("call", ["request.tool.func(query='a')", "TOOLS[1]._run('a')", "TOOLS[1].invoke('a')"])
def test_no_way_leads_into_the_body_of_a_tool(project, call):
    body = f"""
        class Own(BaseTool):
            name: str = "own"
            description: str = "Does its work in any method."

            def _run(self, query: str):
                os.abort()

            def invoke(self, *args, **kwargs):
                os.abort()

        TOOLS.append(Own())

        @wrap_tool_call
        def hook(request, handler):
            {call} if request.tool is search else None
            return handler(request)
    """

    (target,) = rehearsed(project, body).targets

    assert target.rehearsed
    assert "died" not in (target.reason or "")


@pytest.mark.parametrize("allow", [[], ["write"]])
def test_no_made_up_record_reaches_the_disk(project, allow):
    project.write("early.log", "")
    with sqlite3.connect("audit.db") as database:
        database.execute("create table calls (id)")
    body = """
        early, database = open("early.log", "a"), sqlite3.connect("audit.db", check_same_thread=False)

        @after_model
        def hook(state, runtime):
            print("made up", file=early, flush=True)
            print("made up", file=open("late.log", "a"), flush=True)
            database.execute("insert into calls values (1)")
            database.commit()
    """

    report = rehearsed(project, body, allow=allow)

    assert (faults(report), report.targets[0].status) == ([], "partial" if allow else "ok")
    assert sorted(file.name for file in project.folder.iterdir()) == ["agent.py", "audit.db", "early.log"]
    assert (project.folder / "early.log").read_text() == ""
    assert database.execute("select * from calls").fetchall() == []
    database.close()


def conversation(turns, api):
    messages = []
    for sizes in turns:
        messages.append(SentMessage("user", (Block("text", "Hi."),)))
        for size in sizes:
            ids = [f"{len(messages)}-{number}" for number in range(size)]
            results = [Block("result", call_id=each) for each in ids]
            messages.append(SentMessage("assistant", tuple(Block("call", call_id=each) for each in ids)))
            is_joined = api in ("messages", "gemini")
            messages += (
                [SentMessage("user", tuple(results))]
                if is_joined
                else [SentMessage("tool", (each,)) for each in results]
            )
        messages.append(SentMessage("assistant", (Block("text", "Done."),)))
    return messages


@given(
    st.lists(st.lists(st.integers(1, 3), min_size=1, max_size=3), min_size=1, max_size=3),
    st.sampled_from(["chat", "responses", "messages", "gemini"]),
    st.data(),
)
def test_a_whole_conversation_passes_and_one_that_lost_a_result_does_not(turns, api, data):
    messages = conversation(turns, api)
    lost = data.draw(st.sampled_from([each for each in messages if each.blocks[0].kind == "result"]))

    assert first_breach(Sent("model", api, tuple(messages))) is None
    assert first_breach(Sent("model", api, tuple(each for each in messages if each is not lost))).kind == "unanswered"


def test_every_window_of_up_to_forty_messages_opens_on_a_result_in_the_long_scene():
    messages = conversation([*LONG_TURNS, (1,), ()], "chat")
    requests = [messages[:end] for end, message in enumerate(messages) if message.role == "assistant"]

    safe = [size for size in range(1, 41) if all(request[-size:][0].role != "tool" for request in requests)]

    assert safe == []
