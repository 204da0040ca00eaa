"""On old releases, what can be seen is seen, nothing false is found, and one line says what cannot be seen.

`STACKLINT_TEST_RELEASES` names a folder of virtual environments, each named as in `RELEASES`. `.ci/run` makes them.
"""

import os
from pathlib import Path

import pytest

FOLDER = os.environ.get("STACKLINT_TEST_RELEASES")
pytestmark = pytest.mark.skipif(not FOLDER, reason="needs STACKLINT_TEST_RELEASES")

PLAIN = """
    from langchain.agents import create_agent
    from langchain.agents.middleware import ShellToolMiddleware, SummarizationMiddleware, before_model, dynamic_prompt
    from pydantic import BaseModel

    class Answer(BaseModel):
        "The answer."
        text: str

    @dynamic_prompt
    def persona(request):
        return "Help with orders."

    @before_model
    def stop(state, runtime):
        return {"jump_to": "end"} if len(state["messages"]) > 50 else None

    summaries = SummarizationMiddleware("anthropic:claude-haiku-4-5", max_tokens_before_summary=8000)
    stack = [persona, stop, summaries, ShellToolMiddleware()]
    agent = create_agent("anthropic:claude-sonnet-4-6", middleware=stack, response_format=Answer)
"""
DEEP = """
    from deepagents import create_deep_agent
    from deepagents.backends import CompositeBackend, FilesystemBackend, StateBackend, StoreBackend
    from langchain.agents.middleware import ModelCallLimitMiddleware

    def refund(order: str) -> str:
        "Refund an order."

    def backend(runtime):
        routes = {{"/memories/": StoreBackend(runtime), "/disk/": FilesystemBackend("files", virtual_mode=True)}}
        return CompositeBackend(StateBackend(runtime), routes)

    clerk = {{"name": "clerk", "description": "", "system_prompt": "Refund.", "tools": [refund]}}
    agent = create_deep_agent(
        "anthropic:claude-sonnet-4-6", system_prompt="Help.", subagents=[clerk], backend=backend, {arguments}
    )
"""
LOADING = 'skills=["/disk/skills/"], memory=["/disk/AGENT.md"]'
PERMISSIONS = 'permissions=[__import__("deepagents").FilesystemPermission(["write"], ["/disk/**"], "deny")]'
DEEP_FAULTS = {"store-missing", "subagent-no-description"}

RELEASES = {
    "langchain-1.0": (PLAIN, {"jump-undeclared", "shell-without-approval"}, []),
    "langchain-1.3": (PLAIN, {"jump-undeclared", "shell-without-approval", "summary-drops-history"}, []),
    "deepagents-0.2": (DEEP.format(arguments=""), DEEP_FAULTS, []),
    "deepagents-0.4": (DEEP.format(arguments=LOADING), {*DEEP_FAULTS, "memory-not-found", "skill-invalid"}, []),
    "deepagents-0.5": (
        DEEP.format(arguments=f"{LOADING}, {PERMISSIONS}"),
        {*DEEP_FAULTS, "memory-not-found", "skill-invalid"},
        ["the permission patterns and permissions cannot be read on deepagents 0.5.2"],
    ),
}


@pytest.mark.parametrize("release", RELEASES)
def test_an_old_release(release, project):
    source, faults, gaps = RELEASES[release]
    project.write("agent.py", source)
    project.write("files/AGENTS.md", "Be brief.")
    project.write("files/skills/notes/SKILL.md", "No frontmatter.")

    report = project.json("check", "agent.py", "--python", Path(FOLDER, release, "bin/python"))

    (target,) = report["targets"]
    assert [gap["reason"].partition(" with ")[0] for gap in target["gaps"]] == gaps, target["reason"]
    assert {finding["rule"] for finding in report["findings"]} == faults
    assert not any("`general-purpose` has no" in finding["message"] for finding in report["findings"])
    assert target["agents"] == (["main"] if source is PLAIN else ["main", "general-purpose", "clerk"])
