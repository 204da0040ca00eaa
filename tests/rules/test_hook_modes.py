"""The evidence that an agent with a sync wrapper is run async."""

import textwrap

import pytest

AGENT = """
import asyncio
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call

@wrap_model_call
def forward(request, handler):
    return handler(request)

def build():
    return create_agent("openai:gpt-4.1", middleware=[forward])
"""
RUNS_ASYNC = {
    "at import": "asyncio.run(build().ainvoke({'messages': []}))",
    "through self": """
        class Service:
            def __init__(self):
                self.agent = build()
            async def answer(self):
                return await self.agent.ainvoke({})
        service = Service()
    """,
    "through a global": """
        agent = None
        def start():
            global agent
            agent = build()
        async def answer():
            return await agent.ainvoke({})
        start()
    """,
}
DOES_NOT = {
    "never run": "agent = build()",
    "another object": """
        agent = build()
        async def title(model):
            return await model.ainvoke("Name this chat.")
    """,
    "a local of the same name": """
        agent = build()
        async def answer(pool):
            agent = pool.take()
            return await agent.ainvoke({})
    """,
}


def rules_for(project, *targets):
    return [finding["rule"] for finding in project.json("check", *targets)["findings"]]


@pytest.mark.parametrize("way", [*RUNS_ASYNC, *DOES_NOT])
def test_call_sites(project, way):
    project.write("agent.py", AGENT + textwrap.dedent((RUNS_ASYNC | DOES_NOT)[way]))

    assert ("hook-sync-only" in rules_for(project, "agent.py")) == (way in RUNS_ASYNC)


def test_a_call_site_in_another_module(project):
    project.write("graph.py", AGENT + "agent = build()")
    project.write("app.py", "import graph\n\nasync def answer():\n    return await graph.agent.ainvoke({})")

    assert "hook-sync-only" in rules_for(project, "app.py")


def test_the_server_runs_async(project):
    project.write("agent.py", AGENT + "agent = build()")
    project.write("langgraph.json", '{"graphs": {"main": "./agent.py:agent"}, "dependencies": ["."]}')

    assert "hook-sync-only" in rules_for(project, "langgraph.json")
