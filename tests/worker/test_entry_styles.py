import json

import pytest
from support.sources import agent_file, tool_names

STYLES = {
    "module level": ("agent = BUILD", "import"),
    "factory": ("def make():\n    return BUILD", "`make()`"),
    "async factory": ("async def make():\n    return BUILD", "`make()`"),
    "factory that runs its own loop": (
        "import asyncio\ndef make():\n    asyncio.run(asyncio.sleep(0))\n    return BUILD",
        "`make()`",
    ),
    "config factory": (
        """
        def make(config):
            assert config["configurable"]["thread_id"] and config["configurable"]["__is_for_execution__"]
            return BUILD
        """,
        "`make()`",
    ),
    "async context manager": (
        """
        import contextlib
        @contextlib.asynccontextmanager
        async def make(config, runtime):
            assert runtime.execution_runtime
            yield BUILD
            raise AssertionError("never closed")
        """,
        "`make()`",
    ),
    "main that calls a factory with arguments": (
        "def make(name):\n    return BUILD\ndef main():\n    make('x').invoke(ASK)",
        "`main()`",
    ),
    "method": ("class App:\n    def build(self):\n        return BUILD", "`App()`"),
    "class method": (
        """
        class App:
            def __init__(self, agent): ...
            @classmethod
            def create(cls):
                return cls(BUILD)
        """,
        "`App()`",
    ),
    "optional config of the app's own": (
        "def make(config=None):\n    assert config is None\n    return BUILD",
        "`make()`",
    ),
    "main block": ("if __name__ == '__main__':\n    BUILD.invoke(ASK)", "the `__main__` block"),
    "thread": (
        "import threading, time\nthreading.Thread(target=lambda: (time.sleep(0.2), BUILD)).start()",
        "import",
    ),
    "gather": (
        "import asyncio\nasync def go():\n    await asyncio.gather(BUILD.ainvoke(ASK))\nasyncio.run(go())",
        "import",
    ),
    "task group": (
        """
        import asyncio
        async def go():
            async with asyncio.TaskGroup() as group:
                group.create_task(BUILD.ainvoke(ASK))
        asyncio.run(go())
        """,
        "import",
    ),
    "node of a larger graph": (
        """
        from langgraph.graph import START, MessagesState, StateGraph
        flow = StateGraph(MessagesState).add_node("inner", BUILD).add_edge(START, "inner").compile()
        flow.invoke(ASK)
        """,
        "import",
    ),
    "lifespan": (
        """
        import contextlib, fastapi
        @contextlib.asynccontextmanager
        async def lifespan(app):
            app.state.agent = BUILD
            yield
        app = fastapi.FastAPI(lifespan=lifespan)
        """,
        "the lifespan of `app`",
    ),
}


@pytest.mark.parametrize(("body", "entry"), STYLES.values(), ids=STYLES)
def test_entry_style(project, body, entry):
    project.write("agent.py", agent_file(body))

    shown = project.json("show", "agent.py")

    assert tool_names(shown) == [["ping"]]
    assert [(target["status"], target["entry"]) for target in shown["targets"]] == [("ok", entry)]


@pytest.mark.parametrize(
    "imported",
    [
        "import langchain.agents as agents; build = agents.create_agent",
        "from langchain.agents.factory import create_agent as build",
        "import deepagents.graph; build = deepagents.graph.create_deep_agent",
    ],
)
def test_a_constructor_is_seen_however_it_was_imported(project, imported):
    project.write("agent.py", f"{imported}\nagent = build('anthropic:claude-haiku-4-5', name='found')")

    assert project.json("show", "agent.py")["agents"][0]["name"] == "found"


def test_a_name_selects_one_agent(project):
    project.write("agent.py", agent_file("first = BUILD\nsecond = create_agent('anthropic:claude-haiku-4-5')"))

    assert tool_names(project.json("show", "agent.py:first")) == [["ping"]]
    assert [agent["name"] for agent in project.json("show", "agent.py")["agents"]] == ["first", "second"]


def test_a_missing_name_lists_the_graphs(project):
    project.write("agent.py", agent_file())

    result = project.run("check", "agent.py:graph")

    assert result.exit_code == 2
    assert "the module has no `graph`" in result.stderr
    assert "its graphs are: agent" in result.stderr


def test_a_setup_that_calls_the_factory_leaves_nothing_to_assume(project):
    project.write("agent.py", agent_file("def make(settings):\n    return BUILD"))
    project.write("pyproject.toml", '[tool.stacklint.target."agent.py"]\nsetup = "make(None)"')

    shown = project.json("show", "agent.py")

    assert (tool_names(shown), shown["targets"][0]["assumed"]) == ([["ping"]], [])


def test_a_notebook_skips_magics_and_goes_on_after_a_cell_fails(project):
    cells = [
        ("markdown", "# Title"),
        ("code", "%pip install nothing\n!ls\n" + agent_file("first = BUILD\nanswer = first.invoke(ASK)").decode()),
        ("code", "print(answer)"),
        ("code", "x = 1\n1 / 0"),
        ("code", "%%bash\nexit 1"),
        ("code", "import asyncio\nawait asyncio.sleep(0)\nsecond = create_agent('anthropic:claude-haiku-4-5')"),
    ]
    notebook = {"cells": [{"cell_type": kind, "source": text.splitlines(keepends=True)} for kind, text in cells]}
    project.write("demo.ipynb", json.dumps(notebook).encode())

    (target,) = project.json("check", "demo.ipynb")["targets"]

    assert target["agents"] == ["first", "second"]
    assert target["reason"].startswith("demo.ipynb:cell 4:2:1: ZeroDivisionError")
    assert "\n" not in target["reason"]


@pytest.mark.parametrize(
    "body",
    [
        "for _ in range(2):\n    BUILD.invoke(ASK)",
        "def make():\n    return BUILD\nmake().invoke(ASK)\nmake()",
        "import sys\ndef make():\n    return BUILD\nmake()\nsys.exit('no database')\nmake()",
        "import runs_at_import\nprint('more')",
        "import factory\nagent = BUILD\ndef later():\n    return factory.make()",
        """
        import asyncio
        async def one():
            await BUILD.ainvoke(ASK)
        async def go():
            await asyncio.gather(one(), one(), one())
        asyncio.run(go())
        """,
    ],
    ids=["loop", "second call", "exit", "imported module", "imported factory", "tasks"],
)
def test_agents_behind_a_stop_are_never_taken_for_clean(project, body):
    project.write("runs_at_import.py", agent_file("BUILD.invoke(ASK)"))
    project.write("factory.py", agent_file("def make():\n    return BUILD"))
    project.write("agent.py", agent_file(body))

    assert project.json("check", "agent.py")["targets"][0]["status"] == "partial"


@pytest.mark.parametrize(("name", "status"), [("SETTINGS", "failed"), ("agnet", "failed"), ("other", "partial")])
def test_a_name_that_gives_no_agent_is_not_answered_with_another(project, name, status):
    project.write("agent.py", agent_file("SETTINGS = {}\nother = object()\nagent = BUILD\nagent.invoke(ASK)"))

    assert project.json("check", f"agent.py:{name}")["targets"][0]["status"] == status


def test_a_configurable_model_is_known_once_it_is_configured(project):
    body = """
        from langchain.chat_models import init_chat_model
        bare = create_agent(init_chat_model(temperature=0), [ping])
        configured = bare.with_config(configurable={"model": "anthropic:claude-haiku-4-5"})
    """
    project.write("agent.py", agent_file(body))

    bare, configured = project.json("check", "agent.py:bare", "agent.py:configured")["targets"]

    assert (bare["status"], configured["status"]) == ("partial", "ok")


@pytest.mark.parametrize(("name", "said"), [("agent", "1 agent"), ("other", "the module has no `other`")])
def test_a_module_may_build_a_named_agent_only_when_asked_for_it(project, name, said):
    project.write(
        "lazy.py",
        "from langchain.agents import create_agent\n"
        "def __getattr__(name):\n"
        "    if name == 'agent':\n"
        "        return create_agent('openai:gpt-4.1')\n"
        "    raise AttributeError(name)\n",
    )

    assert said in project.run("check", f"lazy.py:{name}").output
