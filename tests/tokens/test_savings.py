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
    assert {each["kind"] for each in savings} == {
        "exclude-tool",
        "drop-subagent",
        "shorten-description",
        "shorten-task",
    }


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


def test_a_tool_that_is_named_is_not_dropped(project):
    source = """
        from deepagents import create_deep_agent
        from langchain.agents.middleware import ToolCallLimitMiddleware

        helper = dict(name="helper", description="Helps.", system_prompt="Find files with glob.")
        agent = create_deep_agent(
            "openai:gpt-5",
            system_prompt="Search with `grep`. Hand research to general-purpose. Never delete a customer.",
            interrupt_on={"write_file": True},
            middleware=[ToolCallLimitMiddleware(tool_name="edit_file", run_limit=3)],
            subagents=[helper],
        )
    """
    dropped = [each for each in main_agent(project, source)["savings"] if each["kind"].startswith(("exclude", "drop"))]

    assert [each["subject"] for each in dropped] == ["delete", "ls"]


MANY_TOOLS = f"""
from langchain.agents import create_agent
from langchain.agents.middleware import *
from langchain_core.tools import StructuredTool
from langchain_openai import ChatOpenAI

def made(name):
    schema = {{"type": "object", "properties": {{"number": {{"type": "string", "description": {LONG[:200]!r}}}}}}}
    extras = FLAG if name in FLAGGED else None
    return StructuredTool(name=name, description="Finds it.", args_schema=schema, extras=extras)

@wrap_model_call
def passing(request, handler):
    return handler(request)

FLAG, FLAGGED = {{"defer_loading": True}}, ""
tools = [made(f"find_{{each}}") for each in "abcdef"]
agent = create_agent(MODEL, tools, system_prompt="Start with find_a.", middleware=[
#middleware
])
"""


@pytest.mark.parametrize(
    "model", ['"anthropic:claude-sonnet-4-6"', 'ChatOpenAI(model="gpt-5.5", use_responses_api=True)']
)
def test_loading_tools_on_demand_saves_what_it_promises(project, model):
    source = MANY_TOOLS.replace("MODEL", model)
    before = main_agent(project, source)
    (saving,) = before["savings"]

    after = main_agent(project, source.replace("#middleware", saving["code"].partition("\n")[2]))

    assert (saving["kind"], saving["subject"]) == ("defer-tools", "find_b, find_c, find_d, find_e, find_f")
    assert before["total"] - after["total"] == saving["tokens"]
    assert after["savings"] == []


def test_beside_a_hook_the_tools_are_flagged(project):
    source = MANY_TOOLS.replace("MODEL", '"anthropic:claude-sonnet-4-6"')
    before = main_agent(project, source.replace("#middleware", "passing"))
    (saving,) = before["savings"]

    flagged = source.replace('}, ""', f"}}, {saving['where']!r}")
    after = main_agent(project, flagged.replace("#middleware", "passing, ProviderToolSearchMiddleware()"))

    assert before["total"] - after["total"] == saving["tokens"]
