import json
import tomllib

import pytest
import yaml

READY = """
    from langchain.agents import create_agent

    agent = create_agent("openai:gpt-4.1", [], system_prompt="Help.")
"""
FACTORY = """
    from langchain.agents import create_agent

    def lookup(order: str) -> str:
        "Find an order."

    def build(model: str, tools: list, prompt: str):
        return create_agent(model, tools, system_prompt=prompt)

    def handle(request):
        return build(request.model, [lookup], "Help.")
"""


def settings(project):
    return tomllib.loads((project.folder / "pyproject.toml").read_text("utf-8-sig"))["tool"]["stacklint"]


def files(project):
    return {path.name: path.read_bytes() for path in project.folder.iterdir() if path.is_file()}


def edit(project, old, new):
    driver = project.folder / "stacklint_agents.py"
    assert old in driver.read_text()
    driver.write_text(driver.read_text().replace(old, new))


def test_an_agent_that_builds_needs_no_driver(project):
    project.write("agent.py", READY)
    project.write("pyproject.toml", before := b"\xef\xbb\xbf[project]\r\nname = 'x'")

    result = project.run("init")

    assert result.exit_code == 0 and "Nothing is left to do" in result.stdout
    added = b'\r\n\r\n[tool.stacklint]\r\ntargets = ["agent.py"]\r\nrehearse = true\r\n'
    assert files(project).keys() == {"agent.py", "pyproject.toml"}
    assert files(project)["pyproject.toml"] == before + added


def test_one_edit_gives_the_real_agent_and_survives_another_run(project):
    project.write("factory.py", FACTORY)

    first = project.run("init").stdout
    assert "1 agent, 0 with a real" in first and "fill `model`" in first
    assert project.json("show")["agents"][0]["assumed"] == ["model"]

    edit(project, "model=...,  # str;", 'model="openai:gpt-4.1",  #')
    edited = files(project)
    again = project.run("init").stdout

    assert files(project) == edited
    assert "1 agent, 1 with a real" in again and "Nothing is left to do" in again


def test_an_agent_that_is_added_later_is_named(project):
    project.write("agent.py", READY)
    project.run("init")
    project.write("other.py", READY)

    assert "other.py:3: no target builds this agent" in project.run("init").stdout
    assert settings(project)["targets"] == ["agent.py"]


def test_the_users_own_targets_stay(project):
    project.write("factory.py", FACTORY)
    project.write("pyproject.toml", before := "[tool.stacklint]\ntargets = ['factory.py']\nrehearse = false\n")

    assert "add `stacklint_agents.py:agent_of_build` to `targets`" in project.run("init").stdout
    assert files(project)["pyproject.toml"].decode() == before


def test_a_file_with_both_kinds_is_narrowed_to_the_agent_that_builds(project):
    project.write("both.py", READY + FACTORY)

    project.run("init")

    assert sorted(settings(project)["targets"]) == ["both.py:agent", "stacklint_agents.py:agent_of_build"]


@pytest.mark.parametrize(("kind", "argument"), [("PostgresSaver", "checkpointer"), ("BaseStore", "store")])
def test_a_database_gets_a_ready_stand_in(project, kind, argument):
    project.write(
        "db.py",
        f"""
        import socket

        class {kind}:
            def __init__(self):
                socket.socket().connect(("127.0.0.1", 9))
        """,
    )
    project.write(
        "agent.py",
        f"""
        from langchain.agents import create_agent
        from db import {kind}

        def make():
            database = {kind}()
            database.setup()
            return create_agent("openai:gpt-4.1", [], {argument}=database)
        """,
    )

    assert "Nothing is left to do" in project.run("init").stdout
    assert project.json("show")["targets"][0]["status"] == "ok"


def test_a_stand_in_for_the_import_comes_before_it(project):
    project.write(
        "db.py",
        """
        import socket

        def open_checkpointer():
            return socket.create_connection(("127.0.0.1", 9))
        """,
    )
    project.write(
        "agent.py",
        """
        from langchain.agents import create_agent
        from db import open_checkpointer

        agent = create_agent("openai:gpt-4.1", [], checkpointer=open_checkpointer())
        """,
    )

    assert "Nothing is left to do" in project.run("init").stdout
    assert "before-import" in settings(project)["target"]["agent.py"]


def test_a_service_that_gives_tools_is_left_to_the_user(project):
    project.write(
        "agent.py",
        """
        import socket
        from langchain.agents import create_agent

        def fetch_tools() -> list:
            return socket.create_connection(("127.0.0.1", 9)).recv(9).split()

        def make():
            return create_agent("openai:gpt-4.1", fetch_tools())
        """,
    )
    project.write("langgraph.json", json.dumps({"graphs": {"a": "./agent.py:make"}, "dependencies": ["."]}))

    assert "say what `agent.fetch_tools` returns" in project.run("init").stdout
    assert settings(project)["targets"] == ["langgraph.json"]
    assert project.json("show")["agents"][0]["assumed"] == ["tools"]

    edit(project, "# stand_in(", "stand_in(")
    assert project.json("show")["agents"][0]["assumed"] == []


def test_only_harmless_values_of_an_example_file_become_settings(project):
    project.write(".env.example", "CHAT_MODEL=openai:gpt-4.1\nSTORE=postgresql://ann:hunter2@db/x\n")
    project.write(
        "agent.py",
        "import os\nos.environ['STORE']\n"
        + READY.replace("    ", "").replace('"openai:gpt-4.1"', "os.environ['CHAT_MODEL']"),
    )

    result = project.run("init", "--env", "OPENAI_API_KEY=hunter2")

    assert settings(project)["target"] == {"agent.py": {"env": {"CHAT_MODEL": "openai:gpt-4.1"}}}
    assert "set `STORE` in the `env` setting" in result.stdout


@pytest.mark.parametrize(
    ("source", "arguments"), [("x = 1", []), ("\n    import missing_package" + FACTORY, []), (READY, ["agnet.py"])]
)
def test_nothing_is_written_without_an_agent(project, source, arguments):
    project.write("agent.py", source)

    assert project.run("init", *arguments).exit_code == 2
    assert list(files(project)) == ["agent.py"]


def test_the_workflow_goes_to_the_repository_once(project, monkeypatch):
    name = 'my "app": ${{ x }} #'
    project.write(".git/HEAD", "")
    project.write(f"{name}/requirements.txt", "")
    monkeypatch.chdir(project.write(f"{name}/agent.py", READY).parent)
    file = project.folder / ".github/workflows/stacklint.yml"

    assert "replace `OWNER/stacklint`" in project.run("init", "--github").stdout
    *_, install, check = yaml.safe_load(file.read_text())["jobs"]["agents"]["steps"]
    assert install["run"] == "python -m pip install -r requirements.txt"
    assert check["with"] == {"working-directory": "my \"app\": ${{ '${{' }} x }} #"}

    file.write_text("mine")
    project.run("init", "--github")
    assert file.read_text() == "mine"


def test_an_agent_that_is_added_later_is_named_by_check(project):
    project.write("agent.py", READY)
    project.write("pyproject.toml", "[tool.stacklint]\ntargets = ['agent.py']\nexclude = ['old.py']")
    project.write("old.py", READY)
    assert "no target covers" not in project.run("check").stderr

    project.write("later.py", READY)

    result = project.run("check")
    assert "no target covers the agents of `later.py`:" in result.stderr
    assert result.exit_code == 0


def test_each_project_root_gets_a_driver_that_runs_in_it(project):
    project.write("pyproject.toml", "")
    for name in "ab":
        project.write(f"{name}/requirements.txt", "")
        project.write(f"{name}/prompt.md", f"You are {name}.")
        project.write(f"{name}/factory.py", FACTORY.replace('"Help."', 'open("prompt.md").read()'))

    assert "build 2 agents" in project.run("init").stdout
    assert settings(project)["targets"] == [f"{name}/stacklint_agents.py:agent_of_build" for name in "ab"]
    assert not any(project.folder.glob("?/pyproject.toml"))


def test_a_named_factory_is_appended_to_the_driver_once(project):
    project.write("factory.py", FACTORY)
    project.write("stacklint_agents.py", before := b"def agent_of_build():\r\n    pass")

    project.run("init", "factory.py")
    after = files(project)
    project.run("init", "factory.py")

    assert after["stacklint_agents.py"].startswith(before + b"\r\n\r\n\r\ndef stand_in(")
    assert settings(project)["targets"] == ["stacklint_agents.py:agent_of_build_2"]
    assert files(project) == after


def test_a_caller_that_cannot_be_run_is_left_out(project):
    project.write("factory.py", FACTORY)
    project.write("demo.py", "import missing_package\nfrom factory import build\nbuild(missing_package.M, [], '')")

    assert "demo.py is left out of `targets`: No module named" in project.run("init").stdout
    assert settings(project)["targets"] == ["stacklint_agents.py:agent_of_build"]


def test_a_required_option_gets_a_line_to_fill(project):
    project.write(
        "cli.py",
        """
        import argparse
        from langchain.agents import create_agent

        def main():
            parser = argparse.ArgumentParser()
            parser.add_argument("-m", "--chat-model", required=True)
            return create_agent(parser.parse_args().chat_model, [])
        """,
    )

    assert "give the arguments of the command line" in project.run("init").stdout
    edit(
        project,
        '# import sys; sys.argv[1:] = ["--chat-model", ...]',
        'import sys; sys.argv[1:] = ["-m", "openai:gpt-4.1"]',
    )
    assert project.json("show")["agents"][0]["assumed"] == []


@pytest.mark.parametrize(
    ("more", "other_file", "modules"),
    [
        ("", "tests/test_agent.py", ["agent"]),
        ("", "shop/__init__.py", None),
        ('[build-system]\nbuild-backend = "hatchling.build"', "README.md", None),
    ],
)
def test_setuptools_still_finds_the_only_module_beside_a_driver(project, more, other_file, modules):
    project.write("agent.py", FACTORY)
    project.write(other_file, "")
    project.write("pyproject.toml", f'[project]\nname = "shop"\nversion = "1"\n{more}')

    project.run("init")

    assert (project.folder / "stacklint_agents.py").exists()
    tools = tomllib.loads((project.folder / "pyproject.toml").read_text())["tool"]
    assert tools.get("setuptools", {}).get("py-modules") == modules
