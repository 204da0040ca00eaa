import pytest
from support.provider import call


def test_empty_system_prompt_is_sent(harm):
    agent = harm.load("empty-system-prompt/bad_omitted.py").agent

    assert harm.first_request(agent).system == ""


def test_system_message_stringified_sends_its_repr(harm):
    agent = harm.load("system-message-stringified/bad_fstring_in_message.py").agent

    assert "additional_kwargs={}" in harm.first_request(agent).system


def test_system_message_stringified_goes_out_with_the_user_role(harm):
    agent = harm.load("system-message-stringified/bad_plain_string.py").agent

    assert [message["role"] for message in harm.first_request(agent).messages] == ["user", "user"]


def test_system_prompt_overwritten_loses_the_instructions(harm):
    agent = harm.load("system-prompt-overwritten/bad_override.py").agent

    assert "Never promise a refund" not in harm.first_request(agent).text


def test_system_message_mid_conversation_makes_the_client_raise(harm):
    agent = harm.load("system-message-mid-conversation/bad_context_note.py").agent

    with pytest.raises(ValueError, match="non-consecutive system messages"):
        harm.run(agent)


def test_cache_prefix_unstable_differs_within_one_run(harm):
    harm.run(harm.load("cache-prefix-unstable/bad_trace_id.py").agent, call("ls", path="/"))

    first, second = (request.body["system"][-1] for request in harm.requests)
    assert "cache_control" in first
    assert first["text"] != second["text"]


def test_prompt_unknown_tool_returns_an_error_when_called(harm):
    agent = harm.load("prompt-unknown-tool/bad_renamed.py").tracker

    state = harm.run(agent, call("get_order_status", order_id="1"))

    assert "not a valid tool" in state["messages"][2].text
