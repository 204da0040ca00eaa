"""The further scenes are played only for a reason, and feed the rules that also work without a rehearsal."""

import textwrap

import pytest

import stacklint

HEADER = '''
from datetime import datetime
from typing import NotRequired
from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import *
from langchain.tools import tool
from langchain_anthropic import ChatAnthropic
from langchain_core.messages import *

class State(AgentState):
    opened: NotRequired[str]

@tool
def search(query: str) -> str:
    """Search the manual."""

THINKING = ChatAnthropic(model="claude-sonnet-4-5", thinking={"type": "enabled", "budget_tokens": 2000})
'''
REBUILDS = """
    @wrap_model_call
    def text_only(request, handler):
        def rebuilt(reply):
            return AIMessage(reply.text, tool_calls=reply.tool_calls)

        return handler(request.override(messages=[rebuilt(m) if m.type == "ai" else m for m in request.messages]))

    agent = create_agent({model}, [search], middleware=[text_only])
"""
CLOCK = """
    class Clock(AgentMiddleware):
        state_schema = State

        def before_agent(self, state, runtime):
            if {condition}:
                return {{"opened": datetime.now().strftime("%H:%M")}}

        def wrap_model_call(self, request, handler):
            return handler(request.override(system_message=SystemMessage("It is " + request.state["opened"])))

    from deepagents import create_deep_agent
    from langgraph.checkpoint.memory import InMemorySaver

    agent = create_deep_agent("anthropic:claude-sonnet-4-6", middleware=[Clock()], checkpointer=InMemorySaver())
"""


def rules_of(project, body):
    project.write("agent.py", HEADER + textwrap.dedent(body))
    return {finding.rule for finding in stacklint.check("agent.py", rehearse=True).findings}


@pytest.mark.parametrize(("model", "is_found"), [("THINKING", True), ("'anthropic:claude-sonnet-4-5'", False)])
def test_a_rebuilt_reply_loses_reasoning_only_if_the_model_thinks(project, model, is_found):
    assert ("reasoning-not-sent-back" in rules_of(project, REBUILDS.format(model=model))) == is_found


@pytest.mark.long
@pytest.mark.parametrize(("condition", "is_found"), [("True", True), ("'opened' not in state", False)])
def test_a_clock_in_the_state_breaks_the_cache_only_if_it_is_read_in_each_turn(project, condition, is_found):
    assert ("cache-prefix-unstable" in rules_of(project, CLOCK.format(condition=condition))) == is_found


def test_an_agent_without_code_of_its_own_plays_only_the_usual_scenes(project):
    project.write("agent.py", f"{HEADER}agent = create_agent(THINKING, [search])")

    assert "there are `tools`, `parallel` and `long`" in project.run("trace", "agent.py", "--scene", "zzz").stderr
