"""Graphs that the LangGraph server loads: how they are listed, and what their factories are given."""

import json

import pytest
from support.sources import agent_file

import stacklint

GATED = """
from langchain.agents.middleware import HumanInTheLoopMiddleware
graph = create_agent("openai:gpt-4.1", [ping], middleware=[HumanInTheLoopMiddleware({"ping": True})])
"""


def serve(project, entry):
    project.write("langgraph.json", json.dumps({"dependencies": ["."], "graphs": {"main": entry}}, indent=2))
    return stacklint.check(".")


@pytest.mark.parametrize(
    ("entry", "place"),
    [
        ("main.py:agent", "langgraph.json:6"),
        ("./main.py:app.agent", "langgraph.json:6"),
        ("./main.py:retried", "langgraph.json:6"),
        ("./shop/agent.py:agent", "shop/agent.py:9"),
        ("shop.agent:agent", None),
        ("./desk/__init__.py:agent", None),
        ("./main.py:agent", None),
    ],
)
def test_an_entry_is_read_as_the_server_reads_it(project, entry, place):
    for name in ("shop/agent.py", "desk/__init__.py"):
        project.write(name, agent_file("from . import orders\nagent = BUILD"))
    for name in ("shop/__init__.py", "shop/orders.py", "desk/orders.py"):
        project.write(name, "")
    project.write(
        "main.py", agent_file("class app:\n    agent = BUILD\nagent = app.agent\nretried = agent.with_retry()")
    )
    project.write("pyproject.toml", '[tool.stacklint]\ntargets = ["langgraph.json"]')

    found = [each for each in serve(project, entry).findings if each.rule == "served-graph-refused"]

    assert [f"{each.span.path}:{each.span.line}" for each in found] == ([place] if place else [])


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_factory_has_the_current_config_a_store_and_a_user(project, kind):
    source = f"""
        from langgraph.config import get_config, get_store
        from langgraph_sdk.runtime import ServerRuntime

        {kind} make(runtime: ServerRuntime):
            assert get_config()["configurable"]["thread_id"] and get_store().get(("users",), "kim") is None
            assert runtime.ensure_user().identity == runtime.user["identity"]
            return BUILD
    """
    project.write("main.py", agent_file(source))

    report = serve(project, "./main.py:make")

    assert (report.targets[0].status, report.findings) == ("ok", ())


def test_a_key_that_only_a_client_sends_is_no_fault_of_the_application(project):
    source = """
        from langgraph.config import get_config

        def make():
            role = get_config()["configurable"]["role"]
            return create_agent("openai:gpt-4.1", [ping], system_prompt=f"You help a {role}.")
    """
    project.write("main.py", agent_file(source))

    assert serve(project, "./main.py:make").targets[0].status == "partial"


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("compose.yml", 'environment:\n  LANGSERVE_GRAPHS: >-\n    {\n      "a": "/opt/worker/diary.py:graph"\n    }'),
        ("deploy/prod/compose.yml", """build: ../../worker\nLANGSERVE_GRAPHS: '{"a": "/app/diary.py:graph"}'"""),
        ("docker/Dockerfile", """COPY worker /app\nENV LANGSERVE_GRAPHS='{"a": "diary:graph"}'"""),
    ],
)
def test_an_image_in_another_folder_serves_only_the_file_that_it_names(project, file, text):
    for folder in ("worker", "other"):
        project.write(f"{folder}/pyproject.toml", "")
        project.write(f"{folder}/diary.py", agent_file(GATED))
    project.write(file, text)

    findings = stacklint.check("worker", "other").findings

    assert [each.span.path for each in findings if each.rule == "interrupt-no-checkpointer"] == ["other/diary.py"]


ON_THE_SERVER = (
    "import sys\nfrom langgraph.checkpoint.memory import InMemorySaver\nSERVED = 'langgraph_api' in sys.modules\n"
)
SAVING = "agent = create_agent('openai:gpt-4.1', checkpointer=InMemorySaver())\n"


@pytest.mark.parametrize(
    "body",
    [
        "def saver():\n    if SERVED:\n        return\n    return InMemorySaver()\n"
        "agent = create_agent('openai:gpt-4.1', checkpointer=saver())",
        f"{SAVING}if SERVED:\n    agent.checkpointer = None",
        f"{SAVING}if SERVED:\n    agent = agent.copy({{'checkpointer': None}})",
        "def agent(config):\n    if not config.get('local'):\n        return BUILD\n    from . import orders",
    ],
)
def test_what_the_server_may_never_meet_is_no_finding(project, body):
    project.write("main.py", agent_file(ON_THE_SERVER + body))

    assert [each.rule for each in serve(project, "./main.py:agent").findings] == []
