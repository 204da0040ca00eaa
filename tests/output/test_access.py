"""Every output gives the same answer to "who may call it"."""

import json
import re

import pytest
from support.cases import needs_deepagents

import stacklint
from stacklint.editor.costs import costs_in
from stacklint.output.access import WORDS
from stacklint.snapshot import Agent, Place, Probe, Request, SentTool, Snapshot, Trial
from stacklint.snapshot.access import access_of

pytestmark = needs_deepagents(">=0.7")

AGENT = """
    from deepagents import FilesystemPermission, create_deep_agent
    from langchain.agents.middleware import wrap_tool_call
    from langchain_core.messages import ToolMessage
    from langgraph.checkpoint.memory import InMemorySaver

    def lookup(order: str): "Look an order up."
    def refund(order: str): "Refund an order."
    def erase(order: str): "Erase an order."

    @wrap_tool_call
    def no_erasing(request, handler):
        if request.tool_call["name"] == "erase":
            return ToolMessage("No.", tool_call_id=request.tool_call["id"])
        return handler(request)

    agent = create_deep_agent(
        "openai:gpt-5.1",
        [lookup, refund, erase],
        middleware=[no_erasing],
        interrupt_on={"refund": True},
        permissions=[
            FilesystemPermission(operations=["write"], paths=["/**"], mode="deny"),
            FilesystemPermission(operations=["read"], paths=["/secrets/**"], mode="deny"),
        ],
        checkpointer=InMemorySaver(),
    )
"""
SOMETIMES = ("sometimes", "sometimes", "depends on the call", "depends on the call")
EXPECTED = {
    # For each tool: its access, its outcome, its cell in `show`, and its remark in the chart and the editor.
    "lookup": ("open", "runs", "open", ""),
    "refund": ("approval", "pauses", "needs approval", "approval"),
    "erase": ("refused", "refused", "refused", "refused"),
    "write_file": SOMETIMES,
    "read_file": SOMETIMES,
}


def cell(shown, tool, column=1):
    return re.split(r"  +", re.search(rf"^  ({tool} .*)", shown, re.MULTILINE)[1])[column]


def hovered(snapshot, tool):
    (details,) = (cost.details for cost in costs_in(snapshot) if cost.is_agent)
    return re.search(rf"^{tool} +[\d,]* *(.*)", details, re.MULTILINE)[1]


@pytest.mark.long
def test_all_outputs_agree_on_a_tool_that_was_tried(project):
    project.write("agent.py", AGENT)
    project.write("pyproject.toml", f"[tool.stacklint]\ntargets = ['agent.py']\npolicy.require = {list(EXPECTED)}")
    shown, chart = (project.run("show", "--format", name).stdout for name in ("text", "mermaid"))
    data, snapshot = project.json("show")["agents"][0], stacklint.capture("agent.py")
    project.run("report", "-o", "page.html")
    project.run("lock")
    page = (project.folder / "page.html").read_text().replace("<wbr>", "").partition('<table class="access">')[2]
    locked = json.loads((project.folder / "stacklint.lock").read_text())["targets"]["agent.py"]["access"][0]["tools"]

    for tool, (access, outcome, word, remark) in EXPECTED.items():
        assert data["access"][tool] == snapshot.roots[0].access(tool) == access
        assert data["outcomes"][tool] == locked[tool] == outcome
        assert cell(shown, tool) == word
        assert re.search(rf">{tool}<.*?<td><span[^>]*>([^<]*)", page, re.DOTALL)[1] == WORDS[access][0]
        assert (re.search(rf"[> ]{tool}(?: \((.*?)\))?[,<\"]", chart)[1] or "") == hovered(snapshot, tool) == remark


def test_nothing_is_called_refused_without_a_trial(project):
    project.write("agent.py", AGENT)

    shown, snapshot = project.run("show", "agent.py", "--no-probe").stdout, stacklint.capture("agent.py")

    assert [cell(shown, "write_file", column) for column in (1, 2)] == ["unknown", "depends on the call"]
    assert [hovered(snapshot, tool) for tool in ("erase", "refund")] == ["unknown", "gated, not tried"]


def test_the_trial_of_the_unseen_tools_does_not_answer_for_an_offered_one():
    probe = Probe(request=Request("model", None, tools=(SentTool("lookup", ""),)))
    trials = (Trial("*", "refused", "refused"),)
    agent = Agent(("main",), "plain", Place("call", ()), 0, assembled=True, probe=probe, trials=trials)

    assert access_of(Snapshot("agent.py", (agent,), untried=None), agent, "lookup") == "open"


@pytest.mark.long
def test_a_lock_that_calls_a_partly_denied_file_tool_open_shows_no_change(project):
    project.write("agent.py", AGENT)
    project.run("lock", "agent.py")
    lock = project.folder / "stacklint.lock"
    project.write(lock, lock.read_text().replace('"read_file": "sometimes"', '"read_file": "runs"'))

    assert '"read_file": "runs"' in lock.read_text()
    assert project.run("diff").exit_code == 0
