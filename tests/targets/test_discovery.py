import json
import sys

import pytest
from support.sources import agent_file, tool_names

from stacklint.paths import shown
from stacklint.targets.interpreter import choose_python
from stacklint.targets.walk import project_files


def statuses(project, *arguments):
    return {target["target"]: target["status"] for target in project.json("check", *arguments)["targets"]}


def test_a_folder_runs_only_the_files_that_build_an_agent(project):
    project.write(".gitignore", "\ufeffscratch/\r\n*.tmp.py\r\n".encode())
    for name in ("app/agent.py", "scratch/a.py", "app/b.tmp.py", "tests/a.py", "app/test_a.py", "env/lib/a.py"):
        project.write(name, agent_file())
    project.write("env/pyvenv.cfg", "")
    project.write("deploy.py", "open('tripped', 'w')  # mentions create_agent\ndef create_agent(): ...\ncreate_agent()")

    assert statuses(project, "--allow", "write") == {"app/agent.py": "ok"}
    assert not (project.folder / "tripped").exists()


def test_a_gitignore_line_that_is_no_pattern_matches_nothing(project):
    project.write(".gitignore", "build\\\n!\n[z-a].py\n[[x]\n[\nold.py\n\\\n!/\n# a\fkept.py\n")
    for name in ("build/agent.py", "kept.py", "m.py", "old.py"):
        project.write(name, "")

    assert [shown(file) for file in project_files(project.folder)] == ["build/agent.py", "kept.py", "m.py"]


def test_the_copy_that_an_install_leaves_is_no_second_project(project):
    kept = ["build/agent.py", "shop/agent.py", "tools/build/lib/agent.py"]
    for name in ("pyproject.toml", "build/lib/shop/agent.py", "build/lib.linux-x86_64/shop/agent.py", *kept):
        project.write(name, "")

    assert [shown(file) for file in project_files(project.folder)] == kept


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-16-le", "utf-8-sig"])
def test_the_env_file_of_a_server_is_read_or_named(project, encoding):
    project.write("langgraph.json", json.dumps({"graphs": {"a": "agent.py:agent"}, "env": ".env"}))
    project.write("agent.py", agent_file("import os\nassert os.getenv('CITY')\nagent = BUILD"))
    project.write(".env", f"CITY={'Xian' if encoding == 'utf-16-le' else '西安'}\r\n".encode(encoding))

    result = project.run("check", "langgraph.json")

    is_refused = ".env, which langgraph.json names, is not saved as UTF-8" in result.stderr
    assert (result.exit_code == 2, is_refused) == (encoding != "utf-8-sig",) * 2


def test_a_deeply_nested_langgraph_json_is_refused(project):
    project.write("langgraph.json", '{"graphs": {}, "ui": ' + "[" * 200_000 + "]" * 200_000 + "}")

    result = project.run("check", "langgraph.json")

    assert result.exit_code == 2
    assert "cannot read langgraph.json: it is nested too deeply" in result.stderr


def test_a_file_that_cannot_be_parsed_is_not_passed_over(project):
    project.write("agent.py", agent_file("agent = BUILD(("))

    assert statuses(project, ".") == {"agent.py": "failed"}


@pytest.mark.parametrize("argument", [".", "missing.py", "notes.txt"])
def test_nothing_to_inspect_is_a_failure(project, argument):
    project.write("notes.txt", "")

    assert project.run("check", argument).exit_code == 2


@pytest.mark.parametrize("caller", ["from factory import make\nmake('x')", "import factory\nfactory.make('x')"])
def test_a_factory_is_reached_through_its_caller_and_reported_once(project, caller):
    project.write("factory.py", agent_file("def make(name):\n    return BUILD"))
    project.write("main.py", caller)

    assert statuses(project) == {"main.py": "ok"}


def test_each_form_of_a_langgraph_entry(project):
    project.write("flat.py", agent_file())
    project.write("libs/src/shop/__init__.py", "")
    project.write(
        "libs/src/shop/graph.py",
        agent_file("import os\nassert os.environ['STAGE'] == 'test'\nasync def make(config):\n    return BUILD"),
    )
    project.write("table.py", agent_file())
    project.write(".env", "STAGE=test")
    graphs = {"a": "./flat.py:agent", "b": "shop.graph:make", "c": {"path": "./table.py:agent"}}
    project.write(
        "langgraph.json", json.dumps({"graphs": graphs, "dependencies": ["./libs"], "env": ".env"}).encode("utf-8-sig")
    )

    expected = {"flat.py:agent": "ok", "libs/src/shop/graph.py:make": "ok", "table.py:agent": "ok"}
    assert statuses(project, "langgraph.json") == expected
    assert statuses(project) == expected


def test_a_broken_langgraph_json_is_named(project):
    project.write("langgraph.json", '{"graphs": []}')

    assert "cannot read langgraph.json: Expected `object`" in project.run("check", "langgraph.json").stderr


@pytest.mark.parametrize(
    ("files", "statement", "target"),
    [
        (["src/shop/__init__.py", "src/shop/names.py"], "from shop import names", "src/shop/agent.py"),
        (["src/shop/__init__.py", "src/shop/names.py"], "from . import names", "shop.agent:agent"),
        (["src/shop/names.py"], "from . import names", "src/shop/agent.py"),
        (["src/shop/__init__.py", "src/shop/names.py"], "import names", "src/shop/agent.py"),
        (["src/names.py"], "import names", "src/shop/agent.py"),
        (["names.py"], "import names", "src/shop/agent.py"),
    ],
)
def test_project_layouts(project, files, statement, target):
    for name in ("pyproject.toml", *files):
        project.write(name, "")
    project.write("src/shop/agent.py", agent_file(f"{statement}\nagent = BUILD"))

    assert tool_names(project.json("show", target)) == [["ping"]]


def test_a_module_does_not_shadow_the_namespace_package_around_it(project):
    for name in ("pyproject.toml", "agent/graphs/__init__.py", "agent/server.py"):
        project.write(name, "")
    project.write("agent/graphs/agent.py", agent_file("import agent.server\ngraph = BUILD"))

    assert statuses(project, "agent/graphs/agent.py") == {"agent/graphs/agent.py": "ok"}


def test_settings_for_one_target_stay_with_it(project):
    project.write("vendor/helper.py", "")
    project.write(
        "one.py",
        agent_file(
            "import helper, os, sys\n"
            "assert (os.environ['A'], os.environ['B'], sys.argv[1]) == ('1', 'flag', 'x')\n"
            "agent = BUILD"
        ),
    )
    project.write("two.py", agent_file("import os\nassert 'A' not in os.environ\nagent = BUILD"))
    project.write(
        "pyproject.toml",
        """
        [tool.stacklint.target."one.py"]
        env = { A = "1", B = "setting" }
        paths = ["vendor"]
        before-import = "import sys; sys.argv.append('x')"
        """,
    )

    assert statuses(project, "one.py", "two.py", "--env", "B=flag") == {"one.py": "ok", "two.py": "ok"}


def test_the_order_in_which_an_interpreter_is_chosen(project, monkeypatch):
    near = project.folder / "app"
    assert choose_python(None, near, project.folder) == sys.executable

    own, active, named = (project.write(f"{name}/bin/python", "") for name in (".venv", "active", "named"))
    assert choose_python(None, near, project.folder) == str(own)
    monkeypatch.setenv("VIRTUAL_ENV", str(project.folder / "active"))
    assert choose_python(None, near, project.folder) == str(active)
    assert choose_python("named", near, project.folder) == str(named)


@pytest.mark.parametrize(("python", "expected"), [("nowhere", "no Python interpreter at"), ("agent.py", "cannot run")])
def test_an_unusable_interpreter_is_named(project, python, expected):
    project.write("agent.py", agent_file())

    result = project.run("check", "agent.py", "--python", python)

    assert result.exit_code == 2
    assert expected in result.stderr


def test_several_graphs_of_one_file_are_each_reported_once(project):
    project.write("graphs.py", agent_file("one = BUILD\ntwo = BUILD\ndef three():\n    return BUILD"))
    project.write(
        "langgraph.json", json.dumps({"graphs": {name: f"./graphs.py:{name}" for name in ("one", "two", "three")}})
    )

    targets = project.json("check")["targets"]

    assert [(target["status"], len(target["agents"])) for target in targets] == [("ok", 1)] * 3


def test_a_langgraph_json_without_a_python_graph_is_a_failure(project):
    project.write("langgraph.json", '{"graphs": {"js": "./src/graph.ts:graph"}}')

    assert project.run("show", "langgraph.json").exit_code == 2
