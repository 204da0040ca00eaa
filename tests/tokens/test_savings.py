"""Applying the printed code saves exactly what was promised."""

import textwrap

import pytest

LONG = "Look up an order. " + "It takes the number that is printed on the receipt. " * 60
STOCK = 'agent = create_deep_agent(model="anthropic:claude-sonnet-4-6")'
WITH_SUBAGENT = """
from langchain_openai import ChatOpenAI
critic = {"name": "critic", "description": "Reviews drafts.", "system_prompt": "Be strict."}
agent = create_deep_agent(model=ChatOpenAI(model="gpt-4.1"), subagents=[critic])
"""
WITH_FOREIGN_TOOL = f"""
from langchain_core.tools import StructuredTool
order = StructuredTool(name="order", description={LONG!r}, args_schema={{"type": "object", "properties": {{}}}})
agent = create_deep_agent(model="openai:gpt-5", tools=[order])
"""


def main_agent(project, source):
    project.write("agent.py", source)
    return project.json("tokens", "agent.py")["agents"][0]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (STOCK, ("drop-subagent", "general-purpose")),
        (WITH_SUBAGENT, ("drop-subagent", "general-purpose")),
        (WITH_FOREIGN_TOOL, ("shorten-description", "order")),
    ],
    ids=["stock", "another subagent", "a tool from elsewhere"],
)
@pytest.mark.long
def test_each_profile_saves_what_it_promises(project, source, expected):
    source = f"from deepagents import create_deep_agent\n{source}"
    before = main_agent(project, source)
    savings = before["savings"]

    saved = [before["total"] - main_agent(project, f"{each['code']}\n{source}")["total"] for each in savings]

    assert saved == [each["tokens"] for each in savings] == sorted(saved, reverse=True)
    assert expected in [(each["kind"], each["subject"]) for each in savings]
    assert {each["kind"] for each in savings} == {"exclude-tool", "drop-subagent", "shorten-description"}


def test_shortening_the_users_own_tool(project):
    template = textwrap.dedent('''
        from langchain.agents import create_agent
        from langchain.tools import tool

        @tool(
            {argument}
        )
        def order(number: int) -> str:
            """{docstring}"""

        agent = create_agent("anthropic:claude-sonnet-4-6", tools=[order])
    ''')
    before = main_agent(project, template.format(argument="", docstring=LONG))
    (saving,) = before["savings"]

    after = main_agent(project, template.format(argument=saving["code"], docstring=LONG))

    assert saving["code"].startswith('description="Look up an order."')
    assert before["total"] - after["total"] == saving["tokens"]
    assert after["savings"] == []
