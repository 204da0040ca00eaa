import pytest
from support.cases import REPOSITORY, needs_deepagents

TEAM = """
from deepagents import FilesystemMiddleware, HarnessProfile, create_deep_agent, register_harness_profile
from langchain.agents import create_agent
from langchain.agents.middleware import ModelRetryMiddleware, after_model

@after_model
def first(state, runtime): ...

@after_model
def second(state, runtime): ...

register_harness_profile("anthropic", HarnessProfile(extra_middleware=[ModelRetryMiddleware()]))
compiled = create_agent("anthropic:claude-haiku-4-5")
agent = create_deep_agent(
    "anthropic:claude-haiku-4-5",
    system_prompt="Red \\x1b[31m text\\n::error::not a command",
    middleware=[FilesystemMiddleware(), first, second],
    subagents=[
        {"name": "declared", "description": "d", "system_prompt": "Declared."},
        {"name": "compiled", "description": "d", "runnable": compiled},
        {"name": "remote", "description": "d", "graph_id": "g"},
    ],
)
"""


@needs_deepagents(">=0.7")
def test_the_tree_the_origins_and_the_order_of_hooks(project):
    project.write("agent.py", TEAM)

    agents = project.json("show", "agent.py")["agents"]

    assert [(agent["name"], agent["parent"]) for agent in agents] == [
        ("main", None),
        ("general-purpose", "main"),
        ("declared", "main"),
        ("compiled", "main"),
        ("remote", "main"),
    ]
    layers = {layer["name"]: (layer["origin"], layer["package"]) for layer in agents[0]["middleware"]}
    assert layers["FilesystemMiddleware"] == ("replacement", "deepagents")
    assert layers["SubAgentMiddleware"] == ("default", "deepagents")
    assert layers["ModelRetryMiddleware"] == ("profile", "langchain")
    assert layers["first"] == ("user", "project")
    assert agents[0]["hook_order"]["after_model"][:2] == ["second", "first"]


@needs_deepagents(">=0.7")
def test_the_users_text_stays_text(project):
    project.write("agent.py", TEAM)

    shown = project.run("show", "agent.py").stdout

    assert "Red \\x1b[31m text" in shown
    assert "::error::" not in shown


@pytest.mark.long
def test_who_may_call_what(project):
    shown = project.run("show", REPOSITORY / "examples/support_desk.py").stdout

    rows = [" ".join(line.split()) for line in shown.splitlines()]
    assert "tool main general-purpose billing" in rows
    assert "refund_order absent absent needs approval" in rows
    assert "lookup_order open open open" in rows
