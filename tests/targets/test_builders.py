"""Which calls build an agent, however the constructor is named."""

import pytest

from stacklint.snapshot import Source
from stacklint.syntax.builders import builder_calls

IMPORT = "from langchain.agents import create_agent\n"


@pytest.mark.parametrize(
    "code",
    [
        f"{IMPORT}create_agent(m)",
        "from deepagents import create_deep_agent as make\nmake(m)",
        "import langchain.agents\nlangchain.agents.create_agent(m)",
        "import deepagents as da\nda.create_deep_agent(m)",
        "from langchain import agents\nagents.create_agent(m)",
        "from deepagents import *\ncreate_deep_agent(m)",
        "import deepagents\nmake = deepagents.create_deep_agent\nagain = make\nagain(m)",
        f"{IMPORT}def f(deep):\n    make = other if deep else create_agent\n    return make(m)",
        f"{IMPORT}create_agent = traced(create_agent)\ncreate_agent(m)",
        f"{IMPORT}partial(create_agent, m)",
        f"try:\n    {IMPORT}except ImportError:\n    create_agent = None\ndef f():\n    create_agent(m)",
        f"def f():\n    {IMPORT}    return create_agent(m)",
        f"{IMPORT}class Desk:\n    def create_agent(self):\n        return create_agent(m)",
    ],
)
def test_the_last_line_builds_one(code):
    assert [call.lineno for call in builder_calls(Source("/agent.py", code))] == [code.count("\n") + 1]


@pytest.mark.parametrize(
    "code",
    [
        "from crew import create_agent\ncreate_agent(m)",
        f"{IMPORT}client.create_agent(m)",
        f"{IMPORT}def f(create_agent):\n    create_agent(m)",
        f"{IMPORT}def f():\n    make = create_agent\ndef g(make):\n    make(m)",
    ],
)
def test_a_namesake_builds_none(code):
    assert builder_calls(Source("/agent.py", code)) == ()
