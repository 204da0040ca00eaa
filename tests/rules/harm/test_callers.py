import json

import pytest
from support.provider import call, delegate

TWO_CALLS = [call("close_account", number="1"), call("close_account", number="2")]


def sent(harm):
    return json.dumps(harm.requests[-1].body)


def tool_result(state):
    return next(message for message in state["messages"] if message.type == "tool")


def assert_forgets(harm, case):
    chat = harm.load(case).chat

    chat("kim", "My name is Kim.")
    chat("kim", "Who am I?")

    assert "Who am I?" in sent(harm)
    assert "Kim" not in sent(harm)


def test_thread_id_no_checkpointer_forgets_the_last_turn(harm):
    assert_forgets(harm, "thread-id-no-checkpointer/bad_chat.py")


def test_checkpointer_per_request_forgets_the_last_turn(harm):
    assert_forgets(harm, "checkpointer-per-request/bad_through_a_factory.py")


def test_config_key_ignored_leaves_the_temperature(harm):
    harm.load("config-key-ignored/bad_temperature.py").creative.invoke("hi")

    assert harm.requests[0].body["temperature"] == 0


def test_config_key_ignored_leaves_the_limit(harm):
    agent = harm.load("tool-default-refused/good_optional.py").agent
    harm.config = {"configurable": {"recursion_limit": 1}}

    state = harm.run(agent, call("outline", subject="tea"), recursion_limit=1)

    assert state["messages"][-1].text == "ok"


def test_resume_payload_invalid_loses_the_reason(harm):
    case = harm.load("resume-payload-invalid/bad_reason_under_wrong_key.py")
    harm.run(case.agent, TWO_CALLS)

    case.refuse(harm.config, TWO_CALLS, "It is in debt.")

    assert "rejected" in sent(harm)
    assert "debt" not in sent(harm)


def test_resume_payload_invalid_raises(harm):
    case = harm.load("resume-payload-invalid/bad_bare_list.py")
    (pause,) = harm.run(case.agent, TWO_CALLS)["__interrupt__"]

    with pytest.raises(TypeError):
        case.approve(harm.config, pause)


def test_resume_one_decision_raises_on_two_calls(harm):
    case = harm.load("resume-one-decision/bad_approve.py")
    harm.run(case.agent, TWO_CALLS)

    with pytest.raises(ValueError, match="does not match"):
        case.approve(harm.config)


def test_resume_without_id_raises_on_two_questions(harm):
    case = harm.load("resume-without-id/bad_tool_asks.py")
    harm.run(case.agent, [call("ask_user", question="When?"), call("ask_user", question="Where?")])

    with pytest.raises(RuntimeError, match="multiple pending interrupts"):
        case.reply(harm.config, "Today.")


def test_resume_without_id_raises_on_two_tasks(harm):
    case = harm.load("resume-without-id/bad_gated_subagent.py")
    harm.run(case.agent, [delegate("clerk"), delegate("clerk")], *TWO_CALLS)

    with pytest.raises(RuntimeError, match="multiple pending interrupts"):
        case.approve(harm.config, TWO_CALLS[:1])


def test_hidden_tool_runs_for_a_guest(harm):
    case = harm.load("hidden-tool-runs/bad_by_role.py")

    state = harm.run(case.agent, TWO_CALLS[0], context=case.User("guest"))

    assert not harm.requests[0].body.get("tools")
    assert tool_result(state).text == "Closed."


def test_tool_arg_never_filled_fails_each_call(harm):
    agent = harm.load("tool-arg-never-filled/bad_plain_injected_arg.py").agent

    assert tool_result(harm.run(agent, call("orders", status="open"))).status == "error"


def test_tool_arg_never_filled_ends_the_run(harm):
    agent = harm.load("tool-arg-never-filled/bad_state_key.py").agent

    with pytest.raises(KeyError, match="shop"):
        harm.run(agent, call("orders", status="open"))


def test_tool_default_refused_when_the_model_sends_it(harm):
    agent = harm.load("tool-default-refused/bad_none.py").agent

    state = harm.run(agent, call("outline", subject="tea", audience=None))

    assert harm.requests[0].tools["outline"]["parameters"]["properties"]["audience"]["default"] is None
    assert tool_result(state).status == "error"


def test_response_format_not_validated_returns_anything(harm):
    agent = harm.load("response-format-not-validated/bad_tool_strategy.py").agent

    assert harm.run(agent, call("Reply", title=3))["structured_response"] == {"title": 3}


def test_response_format_not_forced_by_ollamas_client(harm):
    ollama = pytest.importorskip("langchain_ollama")
    case = harm.load("response-format-not-forced/bad_with_ollama.py")

    bound = ollama.ChatOllama(model="qwen3:8b").bind_tools([case.Answer], tool_choice="any")

    assert list(bound.kwargs) == ["tools"]


def test_tool_error_unhandled_for_a_plain_error_too(harm):
    agent = harm.load("tool-error-unhandled/bad_value_error_on_arguments.py").agent

    with pytest.raises(ValueError, match="At most 500"):
        harm.run(agent, call("transfer", amount=900))


def test_tool_error_unhandled_for_a_failed_request(harm, provider, monkeypatch):
    case = harm.load("tool-error-unhandled/bad_with_a_bare_request.py")
    monkeypatch.setenv("CRM_URL", provider.url)  # It answers no GET.

    with pytest.raises(case.httpx.HTTPStatusError):
        harm.run(case.agent, call("find_account", name="Kim"))


def test_tool_schema_unsupported_is_sent_with_all_of(harm):
    agent = harm.load("tool-schema-unsupported/bad_top_level_all_of.py").agent

    tools = harm.first_request(agent).body["tools"]

    assert [tool["name"] for tool in tools if "allOf" in tool["input_schema"]] == ["attach"]


@pytest.mark.parametrize("case", ["bad_old_keyword", "bad_middleware_is_none"])
def test_nonexistent_api_in_an_argument_stops_the_build(harm, case):
    with pytest.raises(TypeError):
        harm.load(f"nonexistent-api/{case}.py")
