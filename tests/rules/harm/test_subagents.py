import pytest
from langgraph.errors import InvalidUpdateError
from support.cases import needs_deepagents
from support.provider import call, delegate


def test_subagent_duplicate_name_reaches_only_the_last(harm):
    agent = harm.load("subagent-duplicate-name/bad_copy_paste.py").agent

    harm.run(agent, delegate("researcher"))

    assert "Check the claims." in harm.requests[1].system
    assert "Collect sources." not in harm.requests[1].system


@needs_deepagents(">=0.7.12")
def test_subagent_duplicate_name_raises(harm):
    with pytest.raises(ValueError, match="Duplicate subagent name"):
        harm.load("subagent-duplicate-name/bad_spec_and_runnable.py")


@needs_deepagents(">=0.7.12")
def test_subagent_unknown_key_loses_the_prompt(harm):
    agent = harm.load("subagent-unknown-key/bad_prompt_keyword.py").agent

    harm.run(agent, delegate("critic"))

    assert "weak sentence" not in harm.requests[1].text


def test_subagent_unknown_key_inherits_the_parents_tools(harm):
    agent = harm.load("subagent-unknown-key/bad_tool.py").desk

    harm.run(agent, delegate("orders"))

    assert "refund_order" in harm.requests[1].tools
    assert "lookup_order" not in harm.requests[1].tools


def test_subagent_unknown_key_gates_nothing(harm):
    agent = harm.load("subagent-unknown-key/bad_approval_beside_runnable.py").agent

    result = harm.run(agent, delegate("payer"), call("wire_money", account="7"))

    assert "__interrupt__" not in result
    assert harm.requests[2].messages[-1]["content"][0]["content"] == "paid"


def test_subagent_no_description_is_listed_as_none(harm):
    agent = harm.load("subagent-no-description/bad_none_from_docstring.py").agent

    assert "- proofread: None" in harm.first_request(agent).tools["task"]["description"]


@pytest.mark.parametrize(
    ("case", "message"), [("bad_chat_model", "Invalid input type"), ("bad_output_schema", "'messages' key")]
)
@pytest.mark.long
def test_subagent_no_messages_raises_on_delegation(harm, case, message):
    agent = harm.load(f"subagent-no-messages/{case}.py").agent

    with pytest.raises(ValueError, match=message):
        harm.run(agent, delegate("poet"))


@pytest.mark.parametrize(
    ("case", "subagent"),
    [
        ("bad_written_by_node", "marker"),
        ("bad_handed_back_unchanged", "reader"),
        ("bad_session_key_no_reducer", "general-purpose"),
    ],
)
def test_subagent_state_conflict_raises_only_in_parallel(harm, case, subagent):
    agent = harm.load(f"subagent-state-conflict/{case}.py").agent

    assert harm.run(agent, delegate(subagent))["messages"][-1].text == "ok"
    with pytest.raises(InvalidUpdateError):
        harm.run(agent, [delegate(subagent), delegate(subagent)])
