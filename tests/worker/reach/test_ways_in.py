"""Applications as people write them: a plain `check` sees the agent, and says what it made up."""

import json

import pytest
from support.sources import agent_file, tool_names

CONNECT = "import socket\nsocket.create_connection(('localhost', 9))\n"
WAYS_IN = {
    "model": "from langchain_core.language_models import BaseChatModel\n"
    "def make(chat: BaseChatModel):\n    return create_agent(chat, [ping])",
    "plain names": "def make(llm, checkpointer, tools, /):\n"
    "    return create_agent(llm, [ping, *tools], checkpointer=checkpointer)",
    "model name": """
        from langchain.chat_models import init_chat_model
        def make(name: str, *, limit: int):
            return create_agent(init_chat_model(name, max_tokens=limit), [ping])
    """,
    "settings object": """
        from dataclasses import dataclass
        from typing import Literal
        @dataclass
        class Settings:
            region: Literal["eu", "us"]
            model: str = "anthropic:claude-haiku-4-5"
        def make(settings: "Settings | None"):
            return create_agent(settings.model, {"eu": [ping]}[settings.region])
    """,
    "method of a class with arguments": """
        class Service:
            def __init__(self, db, shop: str):
                self.shop = db.find(shop).title
            async def answer(self, question):
                await BUILD.ainvoke(ASK)
    """,
    "handler in an app factory": """
        import fastapi
        def create_app():
            app = fastapi.FastAPI()
            @app.post("/ask")
            async def ask(request: fastapi.Request, user=fastapi.Depends(print)):
                if not (await request.json()).get("message"):
                    return "a message is required"
                def events():
                    yield "start"
                    yield from BUILD.stream(ASK)
                return events()
            return app
    """,
    "required options": """
        import argparse
        def main():
            parser = argparse.ArgumentParser()
            parser.add_argument("--desk", required=True, choices=["orders"])
            create_agent("anthropic:claude-haiku-4-5", {"orders": [ping]}[parser.parse_args().desk])
            while True: pass
    """,
    "file that must exist": """
        import pathlib, sys
        def main(report_file: str):
            if not pathlib.Path("input", report_file).is_file():
                sys.exit("no such report")
            BUILD
    """,
    "record that must exist": """
        def make(db, customer: str):
            if not db.find(customer):
                raise LookupError(customer)
            return BUILD
    """,
    "client at import": f"{CONNECT}agent = BUILD",
    "process that is waited for": "import multiprocessing\np = multiprocessing.Process()\np.start()\np.join()\nBUILD",
    "command line": "import sys\ndesk = sys.argv[1]\nagent = BUILD",
    "secret of a set length": """
        from pydantic import Field, SecretStr
        from pydantic_settings import BaseSettings
        class Settings(BaseSettings):
            shop: str
            jwt_secret: SecretStr = Field(min_length=64)
        Settings().jwt_secret.get_secret_value()
        agent = BUILD
    """,
    "partial": "import functools\nmake = functools.partial(create_agent, tools=[ping])\ndef a(llm):\n    make(llm)",
    "client in a helper": """
        import contextlib, socket
        @contextlib.contextmanager
        def saver():
            yield socket.create_connection(("localhost", 9))
        def tools():
            found = [ping]
            found += socket.create_connection(("localhost", 9)).tools
            return found
        with saver() as checkpointer:
            agent = create_agent("anthropic:claude-haiku-4-5", tools(), checkpointer=checkpointer)
    """,
    "warm-up call": """
        from langchain.chat_models import init_chat_model
        llm = init_chat_model("anthropic:claude-haiku-4-5")
        print(llm.invoke("ping").text)
        agent = create_agent(llm, [ping])
    """,
    "variable insisted on": "import os, sys\nif not os.getenv('SHOP_ID'):\n    sys.exit('set it')\nagent = BUILD",
    "tool picked from an MCP list": """
        from langchain_mcp_adapters.client import MultiServerMCPClient
        async def make():
            tools = await MultiServerMCPClient({"a": {"transport": "stdio", "command": "a", "args": []}}).get_tools()
            return create_agent("anthropic:claude-haiku-4-5", [ping, next(t for t in tools if t.name == "count")])
    """,
}


def way_in(name):
    """One that never ends waits for its deadline."""
    return pytest.param(WAYS_IN[name], id=name, marks=[pytest.mark.long] * ("while True: pass" in WAYS_IN[name]))


@pytest.mark.parametrize("body", [way_in(name) for name in WAYS_IN])
def test_the_agent_is_seen_and_what_was_made_up_is_listed(project, body):
    project.write("agent.py", agent_file(body))

    shown = project.json("show", ".", "--timeout", "20")

    assert tool_names(shown) == [["ping"]]
    assert shown["targets"][0]["assumed"]


BEHIND_A_BRANCH = {
    "if": "def make(deep=False):\n    if deep:\n        return BUILD\n    return BUILD",
    "match": "def make(n=1):\n    match n:\n        case 1:\n            BUILD\n        case 2:\n            BUILD",
    "except": "try:\n    agent = BUILD\nexcept ImportError:\n    agent = BUILD",
    "empty loop": "agent = BUILD\ndef team(members):\n    for name, role in members:\n        BUILD",
    "conditional": "def make(deep=False):\n    return BUILD if deep else BUILD",
    "return": "agent = BUILD\ndef wipe(confirm: bool):\n    if not confirm:\n        return\n    BUILD",
    "raise": "agent = BUILD\ndef wipe(confirm: bool):\n    if not confirm:\n        raise ValueError\n    BUILD",
    "assert": "agent = BUILD\ndef wipe(confirm: bool):\n    assert confirm\n    BUILD",
    "exit": "import os\nagent = BUILD\ndef wipe():\n    if os.getenv('SURE') != 'yes':\n        exit(1)\n    BUILD",
    "main block": "import sys\nagent = BUILD\nif __name__ == '__main__' and '--wipe' in sys.argv:\n    BUILD",
}


@pytest.mark.parametrize("body", BEHIND_A_BRANCH.values(), ids=BEHIND_A_BRANCH)
def test_no_branch_is_forced_and_the_site_behind_it_is_named(project, body):
    project.write("agent.py", agent_file(body))
    result = project.run("check", "--format", "json")
    report = json.loads(result.stdout)
    assert (len(report["sites"]["seen"]), len(report["sites"]["unseen"]), result.exit_code) == (1, 1, 2)


BEHIND_A_RUN = {
    "module": "first = BUILD\nanswer = first.invoke(ASK)\nprompt = answer['messages'][-1].text\nsecond = BUILD",
    "function": "def main():\n    BUILD.invoke(ASK)\n    BUILD.invoke(ASK)",
    "with arguments": "def main(llm):\n    first = BUILD\n    first.invoke(ASK)\n    BUILD",
    "through callers": "def a(llm):\n    return BUILD\ndef b(llm):\n    return BUILD\n"
    "def main(llm):\n    a(llm).invoke(ASK)\n    b(llm)",
    "main block": "agent = BUILD\nif __name__ == '__main__':\n    agent.invoke(ASK)\n    BUILD",
}


@pytest.mark.parametrize("body", BEHIND_A_RUN.values(), ids=BEHIND_A_RUN)
def test_a_site_behind_a_run_is_seen_once(project, body):
    project.write("agent.py", agent_file(body))
    report = project.json("check")
    assert (len(report["sites"]["seen"]), report["sites"]["unseen"]) == (2, [])
    assert len(report["targets"][0]["agents"]) == 2


@pytest.mark.parametrize("target", [".", "desks.py", "desks.py:make"])
def test_a_call_in_another_file_gives_the_real_arguments(project, target):
    project.write(
        "desks.py", agent_file("def make(desk, engine):\n    return create_agent(engine, {'a': [ping]}[desk])")
    )
    project.write(
        "jobs.py", "def answer(ticket):\n    from desks import make\n    make('a', 'openai:gpt-4.1').invoke(ticket)"
    )

    shown = project.json("show", target)

    assert tool_names(shown) == [["ping"]]
    assert "openai:gpt-4.1" in json.dumps(shown["agents"][0]["model"])


SETTINGS = """
    import os
    from pydantic_settings import BaseSettings
    class Settings(BaseSettings):
        page_size: int
        shop: str | None = None
        search_api_key: str = ""
    settings = Settings()
    assert settings.search_api_key
    prompt = f"{settings.shop.upper()} {os.getenv('TONE').upper()} {os.environ['DIALECT']} {os.getenv('X', 'own')}"
    agent = create_agent("anthropic:claude-haiku-4-5", system_prompt=prompt)
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_variables_come_from_the_example_above_the_project(project, encoding):
    example = "SHOP='tea # shop'\r\nexport TONE = kind  # or stern\r\nDIALECT=${TONE}-en\r\nX=example\r\n"
    project.write(".env.sample", example.encode(encoding))
    project.write("backend/pyproject.toml", "")
    project.write("backend/agent.py", agent_file(SETTINGS))

    assert project.json("show", ".")["agents"][0]["system_prompt"] == "TEA # SHOP KIND kind-en own"


def test_an_example_is_not_used_by_a_target_that_loads_without_it(project):
    project.write(".env.example", "EXTRA=yes")
    project.write("agent.py", agent_file("import os\nassert not os.getenv('EXTRA')\nagent = BUILD"))

    (target,) = project.json("check")["targets"]

    assert (target["status"], target["assumed"]) == ("ok", [])


@pytest.mark.parametrize(
    ("files", "statement", "target"),
    [
        (["my-shop/__init__.py", "my-shop/app/__init__.py", "my-shop/names.py"], "from .. import names", "my-shop/app"),
        (["app/__init__.py", "app/core/__init__.py", "app/names.py"], "import names", "app/core"),
        (["shop/__init__.py", "shop/yaml/__init__.py"], "from yaml import safe_load", "shop"),
        (["manage.py"], "import shutil; assert shutil.which('pytest')", "shop"),
    ],
    ids=["checkout is the package", "package is the import root", "member named like a library", "bin"],
)
def test_it_is_imported_as_the_project_does(project, files, statement, target):
    for name in files:
        project.write(name, "")
    project.write(f"{target}/agent.py", agent_file(f"{statement}\nagent = BUILD"))

    assert [each["status"] for each in project.json("check")["targets"]] == ["ok"]


def test_django_is_set_up_as_its_launcher_does(project):
    project.write("manage.py", "import os\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'site_settings')")
    project.write("site_settings.py", "INSTALLED_APPS = ['support']\nPROMPT = 'From Django.'")
    project.write("support/__init__.py", "")
    project.write("support/models.py", "from django.db import models\nclass Order(models.Model): ...")
    body = "from django.conf import settings\nfrom .models import Order\n"
    body += "agent = create_agent('anthropic:claude-haiku-4-5', system_prompt=settings.PROMPT)"
    project.write("support/agent.py", agent_file(body))

    assert project.json("show", ".")["agents"][0]["system_prompt"] == "From Django."


def test_a_web_app_stands_for_its_file(project):
    project.write("api.py", agent_file("import fastapi\napp = fastapi.FastAPI()\n@app.get('/')\ndef ask():\n    BUILD"))

    assert tool_names(project.json("show", "api.py:app")) == [["ping"]]


def test_the_server_gives_the_config_to_a_lone_parameter_of_any_name(project):
    project.write("graph.py", agent_file("def make(cfg=None):\n    assert cfg['configurable']\n    return BUILD"))
    project.write("langgraph.json", '{"graphs": {"a": "./graph.py:make"}}')

    assert [(each["status"], each["assumed"]) for each in project.json("check")["targets"]] == [("ok", [])]


def test_a_graph_that_an_image_serves_gets_its_checkpointer_from_the_server(project):
    body = "from langchain.agents.middleware import HumanInTheLoopMiddleware as Ask\n"
    project.write(
        "app/graph.py",
        agent_file(f"{body}agent = create_agent('openai:gpt-4.1', [ping], middleware=[Ask({{'ping': True}})])"),
    )
    assert project.run("check").exit_code == 1

    project.write("Dockerfile", """ENV LANGSERVE_GRAPHS='{"a": "/deps/shop/app/graph.py:agent"}'""")
    assert project.run("check").exit_code == 0


def test_drawing_a_graph_leaves_no_gap(project):
    project.write("agent.py", agent_file("agent = BUILD\nassert agent.get_graph().draw_mermaid_png()"))

    assert project.json("check")["targets"][0]["status"] == "ok"


def test_an_example_stands_in_for_a_missing_file_of_settings(project):
    project.write("config/app.example.toml", 'model = "anthropic:claude-haiku-4-5"')
    body = "import tomllib\ndef make():\n    with open('config/app.toml', 'rb') as file:\n"
    project.write("agent.py", agent_file(f"{body}        return create_agent(tomllib.load(file)['model'], [ping])"))

    (target,) = project.json("check")["targets"]

    assert (target["agents"], target["status"]) == (["main"], "partial")
    assert "`app.toml` (from app.example.toml)" in target["reason"]
    assert not (project.folder / "config/app.toml").exists()


def test_a_script_finds_the_files_beside_it(project):
    project.write("web/prompt.md", "From beside.")
    project.write("web/agent.py", agent_file("create_agent('openai:gpt-4.1', system_prompt=open('prompt.md').read())"))

    assert project.json("show", ".")["agents"][0]["system_prompt"] == "From beside."


def test_a_file_that_only_shares_the_factorys_name_is_not_run(project):
    project.write("agent.py", agent_file("def make(llm):\n    return create_agent(llm, [ping])"))
    other = """
        class Bot:
            def make(self):
                return BUILD.invoke(ASK)
        if __name__ == "__main__":
            Bot().make()
    """
    project.write("other.py", agent_file(other))

    (target,) = project.json("check", "agent.py")["targets"]

    assert target["agents"] == ["main"]
    assert "invoke" not in json.dumps(target)


def test_a_route_is_left_once_it_has_missed_its_call(project):
    body = """
        import threading
        agent = BUILD
        def serve(port, with_agent=False):
            if with_agent:
                BUILD
            threading.Event().wait()
        def main(port):
            serve(port)
    """
    project.write("agent.py", agent_file(body))
    (target,) = project.json("check", "--timeout", "20")["targets"]
    assert "nothing built the agent" in target["reason"] and "still" not in target["reason"]
