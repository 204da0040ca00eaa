"""What the LangGraph server refuses to load, by its own loader."""

import json
import shutil

import pytest
from support.cases import FIXTURES
from support.server import load_errors, needs_server
from support.sources import agent_file

pytestmark = [needs_server, pytest.mark.long]


def refused_fixtures(rule, folder):
    errors = load_errors(shutil.copytree(FIXTURES / rule, folder / rule))
    assert {name for name, error in errors.items() if error} == {name for name in errors if name.startswith("bad_")}
    return errors


def test_served_graph_refused_is_not_loaded(tmp_path):
    errors = refused_fixtures("served-graph-refused", tmp_path)

    assert "relative import" in errors["bad_relative_import"]
    assert "can only accept arguments of type ServerRuntime" in errors["bad_two_defaults"]


def test_served_graph_refused_turns_on_how_the_entry_is_written(project):
    relative = agent_file("from . import orders\nagent = BUILD")
    for name in ("shop/agent.py", "shop/__init__.py"):
        project.write(name, relative)
    project.write("shop/orders.py", "")
    project.write(
        "main.py", agent_file("class app:\n    agent = BUILD\nagent = app.agent\nretried = agent.with_retry()")
    )
    refused = ["./shop/agent.py:agent", "main.py:agent", "./main.py:app.agent", "./main.py:retried"]
    entries = [*refused, "shop.agent:agent", "./shop/__init__.py:agent", "./main.py:agent", "main:agent"]
    config = {"dependencies": [".", "./shop"], "graphs": {entry: entry for entry in entries}}
    project.write("langgraph.json", json.dumps(config))

    assert [entry for entry, error in load_errors(project.folder).items() if error] == refused


def test_served_with_checkpointer_is_not_loaded_in_development(tmp_path):
    errors = refused_fixtures("served-with-checkpointer", tmp_path)

    assert "includes a custom checkpointer" in errors["bad_checkpointer"]
