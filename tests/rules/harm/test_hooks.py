import pytest
from langgraph.errors import InvalidUpdateError
from support.provider import FAILURE, call, delegate

BOOKING = call("book_room", room="attic")


def kinds(result):
    return [message.type for message in result["messages"]]


@pytest.mark.parametrize("case", ["bad_camel_case_in_mixin.py", "bad_patched_from_outside.py"])
def test_hook_unknown_lets_the_refused_tool_run(harm, case):
    result = harm.run(harm.load(f"hook-unknown/{case}").agent, BOOKING)

    assert result["messages"][2].text == "attic is booked"


def test_handler_not_called_crashes_when_the_request_is_returned(harm):
    with pytest.raises(AttributeError, match="'ModelRequest' object has no attribute"):
        harm.run(harm.load("handler-not-called/bad_request_returned.py").agent)


def test_handler_not_called_sends_no_tools_and_no_prompt(harm):
    request = harm.first_request(harm.load("handler-not-called/bad_calls_model_directly.py").agent)

    assert (request.tools, request.system) == ({}, "")


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
def test_handler_not_awaited_crashes_before_the_model_is_called(harm):
    with pytest.raises(AttributeError, match="'coroutine' object"):
        harm.run(harm.load("handler-not-awaited/bad_twin_delegates.py").agent, use_async=True)

    assert harm.requests == []


def test_hook_returns_nothing_hides_the_real_error(harm):
    with pytest.raises(AttributeError, match="'NoneType' object"):
        harm.run(harm.load("hook-returns-nothing/bad_retries_run_out.py").agent, FAILURE, FAILURE)


def test_hook_bad_return_turns_a_refusal_into_a_user_message(harm):
    agent = harm.load("hook-bad-return/bad_text_from_tool_wrapper.py").agent

    assert kinds(harm.run(agent, call("book_room", room="boardroom"))) == ["human", "ai", "human", "ai"]


def test_hook_bad_return_crashes_on_a_bool(harm):
    with pytest.raises(InvalidUpdateError, match="Expected dict"):
        harm.run(harm.load("hook-bad-return/bad_bool_from_state_hook.py").agent)


def test_hook_bad_signature_crashes_the_first_run(harm):
    with pytest.raises(TypeError, match="ctx"):
        harm.run(harm.load("hook-bad-signature/bad_runtime_renamed.py").agent)


def test_hook_sync_only_crashes_at_the_first_tool_call(harm):
    agent = harm.load("hook-sync-only/bad_tool_wrapper_on_subagent.py").agent

    assert kinds(harm.run(agent, use_async=True)) == ["human", "ai"]
    with pytest.raises(NotImplementedError, match="awrap_tool_call"):
        harm.run(agent, delegate("clerk"), BOOKING, use_async=True)


def test_hook_async_only_crashes_a_sync_run(harm):
    with pytest.raises(NotImplementedError, match="wrap_model_call"):
        harm.load("hook-async-only/bad_wrapper_passed_to_runner.py").book_for_monday()


def test_override_discarded_leaves_the_tool_on_offer(harm):
    agent = harm.load("override-discarded/bad_second_copy_from_original.py").agent

    assert "book_room" in harm.first_request(agent).tools


def test_request_mutated_grows_the_prompt_with_each_run(harm):
    agent = harm.load("request-mutated/bad_system_message_grows.py").agent

    assert [harm.first_request(agent).system.count("Sign as") for _ in range(2)] == [1, 2]


def test_jump_undeclared_is_ignored(harm):
    harm.run(harm.load("jump-undeclared/bad_class_hook.py").agent, say="stop")

    assert len(harm.requests) == 1


def test_jump_undeclared_crashes_if_other_targets_are_declared(harm):
    with pytest.raises(KeyError):
        harm.run(harm.load("jump-undeclared/bad_other_target_declared.py").agent, say="stop")


def test_jump_undeclared_disables_the_call_limit(harm):
    agent = harm.load("jump-undeclared/bad_subclass_loses_declaration.py").agent

    harm.run(agent, call("lookup_order", order_id="7"))

    assert len(harm.requests) == 2


def test_jump_unknown_target_lets_the_model_be_called(harm):
    harm.run(harm.load("jump-unknown-target/bad_langgraph_end.py").agent, say="stop")

    assert len(harm.requests) == 1


def test_state_key_undeclared_drops_the_update(harm):
    result = harm.run(harm.load("state-key-undeclared/bad_command_from_wrapper.py").agent, BOOKING)

    assert "tool" in kinds(result)
    assert "last_room" not in result


def test_state_mutated_loses_the_change(harm):
    result = harm.run(harm.load("state-mutated/bad_request_state.py").agent, BOOKING)

    assert "tool" in kinds(result)
    assert "last_room" not in result


def test_nonexistent_api_stops_the_import(harm):
    with pytest.raises(AttributeError, match="createAgent"):
        harm.load("nonexistent-api/bad_module_attribute.py")


def test_nonexistent_api_on_the_state_fails_only_at_run_time(harm):
    agent = harm.load("nonexistent-api/bad_request_state_attribute.py").agent

    with pytest.raises(AttributeError, match="'dict' object has no attribute 'messages'"):
        harm.run(agent, BOOKING)


def test_fallback_never_used_retries_the_failing_model(harm):
    harm.run(harm.load("fallback-never-used/bad_decorated_router.py").agent, FAILURE)

    assert [request.body["model"] for request in harm.requests] == ["gpt-4.1-mini", "gpt-4.1-mini"]


def test_interrupt_swallowed_turns_an_approval_into_an_error(harm):
    result = harm.run(harm.load("interrupt-swallowed/bad_subagent_approval.py").agent, delegate(), BOOKING)

    assert "__interrupt__" not in result
    assert result["messages"][2].text.startswith("Failed: ")
