"""No statement runs twice in the process whose agents are reported."""

import json

import pytest
from support.sources import agent_file, tool_names

START = """
import socket
TOOLS = []
def connect():
    return socket.create_connection(("127.0.0.1", 9))
def register():
    TOOLS.append(lambda: None)
    TOOLS[-1].__name__, TOOLS[-1].__doc__ = f"tool{len(TOOLS)}", "A tool."
"""
MAKE = 'create_agent("anthropic:claude-haiku-4-5", TOOLS, system_prompt="You answer.")'
SPELLINGS = {
    "helper": "def start():\n    register()\n    connect()\nstart()\nagent = MAKE",
    "one line": "register(); connect()\nagent = MAKE",
    "one expression": "pair = register(), connect()\nagent = MAKE",
    "factory": "def make():\n    register()\n    connect()\n    return MAKE",
    "async factory": "async def make():\n    register()\n    connect()\n    return MAKE",
    "made-up argument": "def make(name):\n    (lambda: (register(), connect()))()\n    return MAKE",
    "class": "class Shop:\n    def __init__(self):\n        register()\n        connect()\n        MAKE",
    "main block": "if __name__ == '__main__':\n    register()\n    connect()\n    MAKE",
    "swallowed": "def start():\n    register()\n    try:\n        connect()\n    except OSError:\n        return\n"
    "    MAKE\nstart()",
    "wrapped": "def make():\n    register()\n    try:\n        connect()\n    except OSError as error:\n"
    "        raise RuntimeError('down') from error\n    return MAKE",
    "a caller that leads nowhere": "def make(name):\n    return MAKE\n"
    "def first(sure: bool):\n    register()\n    return sure and make('a')\n"
    "def second(name):\n    register()\n    return make(name)",
    "unset variable": "import os\nregister()\nif not os.getenv('SHOP'):\n    raise SystemExit\nagent = MAKE",
    "behind a run": "def warm():\n    register()\n    BUILD.invoke(ASK)\nwarm()\nagent = MAKE",
}


@pytest.mark.parametrize("body", SPELLINGS.values(), ids=SPELLINGS)
def test_a_tool_that_is_registered_before_a_failing_step_is_there_once(project, body):
    project.write("agent.py", agent_file(START + body.replace("MAKE", MAKE)))
    assert tool_names(project.json("show", "agent.py"))[-1] == ["tool1"]


def test_in_an_imported_module_and_for_a_named_factory(project):
    project.write("shared.py", f"{START}register()\nconnect()")
    project.write(
        "agent.py", agent_file(f"from shared import *\ndef make():\n    register()\n    connect()\n    return {MAKE}")
    )
    assert tool_names(project.json("show", "agent.py:make")) == [["tool1", "tool2"]]


def test_in_a_notebook(project):
    cells = [agent_file(START).decode(), "register(), connect()\n" + MAKE]
    project.write("a.ipynb", json.dumps({"cells": [{"cell_type": "code", "source": each} for each in cells]}))
    assert tool_names(project.json("show", "a.ipynb")) == [["tool1"]]


def test_for_a_script_that_finds_its_files_beside_it(project):
    project.write("web/prompt.md", "Help.")
    project.write("web/agent.py", agent_file(f"{START}register(), open('prompt.md')\nagent = {MAKE}"))
    assert tool_names(project.json("show", ".")) == [["tool1"]]
