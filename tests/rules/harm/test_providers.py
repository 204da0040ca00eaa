import json
import socket

import pytest
from support.provider import call

# The loopback provider accepts any request. Where a provider's refusal is the harm, the test ends at the request.


def lifetimes(request):
    marks = [
        *(tool.get("cache_control") for tool in request.body.get("tools", ())),
        *(block.get("cache_control") for block in request.body["system"]),
        request.body.get("cache_control"),
    ]
    return [mark.get("ttl", "5m") for mark in marks if mark]


def test_agent_name_invalid_is_sent_in_the_second_request(harm):
    agent = harm.load("agent-name-invalid/bad_spaces_on_openai.py").agent

    harm.run(agent, call("order_status", order_id="7"))

    assert ["Order Desk" in request.text for request in harm.requests] == [False, True]


def test_cache_ttl_out_of_order_follows_the_default_mark_on_the_tools(harm):
    agent = harm.load("cache-ttl-out-of-order/bad_hour_after_default_marks.py").agent

    assert lifetimes(harm.first_request(agent))[:2] == ["5m", "1h"]


def test_too_many_cache_marks_are_all_sent(harm):
    agent = harm.load("too-many-cache-marks/bad_own_mark_and_memory.py").agent

    assert len(lifetimes(harm.first_request(agent))) == 5


def test_forced_tool_choice_refused_is_sent_as_it_is(harm):
    agent = harm.load("forced-tool-choice-refused/bad_tool_strategy_new_claude.py").agent

    harm.run(agent, call("Triage", urgent=True))

    assert harm.requests[0].body["tool_choice"] == {"type": "any"}


def test_reasoning_not_sent_back_drops_the_field(harm):
    agent = harm.load("reasoning-not-sent-back/bad_thinking_by_default.py").agent
    state = harm.run(agent, call("ls", path="/"))
    state["messages"][1].additional_kwargs["reasoning_content"] = "First look."

    assert "First look." not in harm.first_request(agent, say={"messages": state["messages"][:3]}).text


def test_model_setting_refused_reaches_the_provider(harm):
    agent = harm.load("model-setting-refused/bad_temperature_on_new_claude.py").agent

    assert harm.first_request(agent).body["temperature"] == 0


@pytest.mark.filterwarnings("ignore:WARNING! thinking")
def test_model_setting_refused_raises_in_the_sdk(harm):
    agent = harm.load("model-setting-refused/bad_keyword_unknown_to_the_sdk.py").agent

    with pytest.raises(TypeError, match="unexpected keyword argument 'thinking'"):
        harm.run(agent)


def test_tools_need_responses_api_go_to_chat_completions(harm):
    request = harm.first_request(harm.load("tools-need-responses-api/bad_effort_on_chat_completions.py").agent)

    assert (request.body["reasoning_effort"], "messages" in request.body, "ls" in request.tools) == ("high", True, True)


def test_model_wrapped_raises_at_the_first_call_or_at_construction(harm):
    with pytest.raises(AttributeError, match="bind_tools"):
        harm.run(harm.load("model-wrapped/bad_with_retry_and_tools.py").agent)
    with pytest.raises((AttributeError, TypeError)):
        harm.load("model-wrapped/bad_fallbacks_on_a_subagent.py")


def test_model_binding_dropped_never_reaches_the_provider(harm):
    agent = harm.load("model-binding-dropped/bad_parallel_calls_bound_off.py").agent

    assert "parallel_tool_calls" not in harm.first_request(agent).body


def test_response_format_unsupported_goes_to_deepseek_as_json_schema(harm):
    agent = harm.load("response-format-unsupported/bad_json_schema_on_deepseek.py").agent

    harm.run(agent, json.dumps({"name": "Kim"}))

    assert harm.requests[0].body["response_format"]["type"] == "json_schema"


@pytest.mark.filterwarnings("ignore:Dropping tool")
def test_tool_schema_unsupported_is_dropped_by_anthropics_client(harm):
    agent = harm.load("tool-schema-unsupported/bad_any_of_at_the_top.py").agent

    assert "attach" not in harm.first_request(agent).tools


def test_fallback_never_used_gives_the_error_as_the_answer(harm, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OPENAI_API_BASE", f"http://127.0.0.1:{deaf.getsockname()[1]}/v1")

        state = harm.run(harm.load("fallback-never-used/bad_retry_inside_answers_first.py").agent)

    assert "Connection error" in state["messages"][-1].text
    assert harm.requests == []
