import pytest
from langgraph.errors import GraphRecursionError, InvalidUpdateError
from langgraph.types import Command
from support.provider import call, delegate

SEARCH, LOOKUP = call("search_docs", query="setup"), call("lookup_order", order_id="7")


def test_conversation_refused_opens_the_window_on_a_result(harm):
    agent = harm.load("conversation-refused/bad_last_messages_window.py").agent

    harm.run(agent, [LOOKUP] * 2, *[LOOKUP] * 4)

    assert [message["role"] for message in harm.requests[-1].messages[:2]] == ["system", "tool"]


def test_conversation_refused_still_sends_the_stripped_call(harm):
    harm.run(harm.load("conversation-refused/bad_stripped_calls_leave_blocks.py").agent, [SEARCH, SEARCH])

    assert [len(message["content"]) for message in harm.requests[-1].messages[1:]] == [2, 1]


def test_hook_crashes_on_a_subagents_result(harm):
    with pytest.raises(AttributeError, match="'Command' object"):
        harm.run(harm.load("hook-crashes/bad_command_result.py").agent, delegate())


def test_hook_crashes_on_a_reply_with_a_call(harm):
    with pytest.raises(AttributeError, match="'list' object"):
        harm.run(harm.load("hook-crashes/bad_string_method_on_blocks.py").agent, LOOKUP)


def test_state_not_serializable_ends_the_run(harm):
    with pytest.raises(TypeError, match="not msgpack serializable"):
        harm.run(harm.load("state-not-serializable/bad_private_connection.py").agent)


def test_parallel_state_conflict_ends_the_run(harm):
    agent = harm.load("parallel-state-conflict/bad_tool_extends_a_list.py").agent

    with pytest.raises(InvalidUpdateError, match="cart"):
        harm.run(agent, [call("add_to_cart", item="tea"), call("add_to_cart", item="milk")])


def test_hook_loops_until_the_recursion_limit(harm):
    with pytest.raises(GraphRecursionError):
        harm.run(harm.load("hook-loops/bad_jump_to_skip_later_hooks.py").agent, LOOKUP)


def test_tool_runs_twice_after_a_resume(harm, monkeypatch):
    case, paid = harm.load("tool-runs-twice/bad_interrupt_after_the_tool.py"), []
    monkeypatch.setattr(case.refund_order, "func", lambda order_id: paid.append(order_id))

    harm.run(case.agent, call("refund_order", order_id="7"))
    harm.run(case.agent, say=Command(resume=True))

    assert paid == ["7", "7"]
