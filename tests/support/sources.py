"""Small agent files for tests of loading."""

import textwrap

PRELUDE = """\
from langchain.agents import create_agent


def ping() -> str:
    "Answer with pong."
    return "pong"


"""
BUILD = 'create_agent("anthropic:claude-haiku-4-5", [ping], system_prompt="You answer.")'
ASK = '{"messages": [("user", "hi")]}'
PRELUDE_LINES = PRELUDE.count("\n")


def agent_file(body="agent = BUILD"):
    """`BUILD` stands for a call that builds an agent with the tool `ping`, and `ASK` for an input to it."""
    return (PRELUDE + textwrap.dedent(body).lstrip("\n").replace("BUILD", BUILD).replace("ASK", ASK) + "\n").encode()


def tool_names(shown):
    """The tools of each agent in the JSON of `show`."""
    return [[tool["name"] for tool in agent["tools"]] for agent in shown["agents"]]
