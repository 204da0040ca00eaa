"""Model clients whose earlier releases build their request in another way."""

import os

import pytest
from support.sources import agent_file

import stacklint

GEMINI_3 = os.environ.get("STACKLINT_TEST_GENAI3_PYTHON")
GEMINI_AGENT = 'agent = create_agent("google_genai:gemini-2.5-flash", [ping], system_prompt="You answer.")'


@pytest.mark.long
@pytest.mark.skipif(not GEMINI_3, reason="needs STACKLINT_TEST_GENAI3_PYTHON, with langchain-google-genai<4")
def test_geminis_protocol_buffers_are_read_and_answered(project):
    project.write("agent.py", agent_file(GEMINI_AGENT))

    (target,) = project.json("check", "agent.py", "--rehearse", "--python", GEMINI_3)["targets"]

    assert (target["status"], target["reason"], target["skipped_rules"]) == ("ok", None, [])


def test_a_client_that_we_call_wrongly_has_refused_nothing(project):
    change = "from langchain_google_genai import ChatGoogleGenerativeAI as Chat\nChat._prepare_request = lambda: 0\n"
    project.write("agent.py", agent_file(change + GEMINI_AGENT))

    (target,) = stacklint.check("agent.py").targets

    assert (target.status, "refuses" in target.reason) == ("partial", False)
