"""Faults that show only in how an agent is run, or when a tool fails."""

import asyncio
import contextlib
import time

import anyio
import pytest
from langchain_core.tools import ToolException
from langgraph.errors import GraphRecursionError
from support.provider import call


def tool_results(state):
    return [message.text for message in state["messages"] if message.type == "tool"]


def test_tool_async_only_raises_at_the_first_call_of_the_tool(harm):
    agent = harm.load("tool-async-only/bad_async_def_tool.py").agent

    with pytest.raises(NotImplementedError):
        harm.run(agent, call("stock_level", sku="A"))


def test_tool_error_unhandled_ends_the_run(harm):
    agent = harm.load("tool-error-unhandled/bad_raises_for_the_model.py").agent

    with pytest.raises(ToolException):
        harm.run(agent, call("weather", city="Bodø"))

    assert len(harm.requests) == 1


def test_mcp_session_closed_raises_at_each_call(harm):
    agent = asyncio.run(harm.load("mcp-session-closed/bad_agent_returned_from_the_block.py").make_agent())

    with pytest.raises(anyio.ClosedResourceError):
        harm.run(agent, call("order_status", order_id="7"), use_async=True)


def test_content_treated_as_str_raises_or_never_matches(harm):
    with pytest.raises(AttributeError, match="lower"):
        harm.run(harm.load("content-treated-as-str/bad_lower_on_blocks.py").agent)

    state = harm.run(harm.load("content-treated-as-str/bad_guard_never_matches.py").agent, "The password is 1234.")

    assert state["messages"][-1].text == "The password is 1234."


@pytest.mark.parametrize(("limit", "answers"), [(7, False), (8, True)])
def test_recursion_limit_too_low_by_one_step(harm, limit, answers):
    agent = harm.load("recursion-limit-too-low/bad_turns_used_as_steps.py").agent
    harm.config["recursion_limit"] = limit

    with contextlib.nullcontext() if answers else pytest.raises(GraphRecursionError):
        harm.run(agent, call("order_status", order_id="7"))


def test_hook_call_streamed_shows_the_hooks_reply(harm, provider):
    case = harm.load("hook-call-streamed/bad_wrapper_passes_the_filter.py")
    provider.script[:] = ["Step one. ", "Go by train."]

    assert "".join(case.reply("How do I get to Oslo?")) == "Step one. Go by train."


def test_hook_blocks_event_loop_so_another_task_waits(harm):
    agent = harm.load("hook-blocks-event-loop/bad_sync_hook_under_ainvoke.py").agent

    async def longest_pause():
        run, pauses = asyncio.create_task(agent.ainvoke({"messages": "hi"})), [0.0]
        while not run.done():
            start = time.monotonic()
            await asyncio.sleep(0.01)
            pauses.append(time.monotonic() - start)
        return max(pauses)

    assert asyncio.run(longest_pause()) >= 0.3


def test_thread_limit_no_checkpointer_never_stops_a_thread(harm):
    case = harm.load("thread-limit-no-checkpointer/bad_model_calls_per_chat.py")

    answers = [case.answer("one chat", "hi")["messages"][-1].text for _ in range(5)]

    assert answers == ["ok"] * 5


def test_checkpointer_wrong_mode_raises_before_the_model_is_called(harm):
    with pytest.raises(NotImplementedError):
        asyncio.run(harm.load("checkpointer-wrong-mode/bad_sqlite_under_ainvoke.py").answer("hi"))
    with pytest.raises(asyncio.InvalidStateError):
        asyncio.run(harm.load("checkpointer-wrong-mode/bad_async_sqlite_under_invoke.py").main())

    assert harm.requests == []


def test_middleware_unknown_tool_lets_the_tool_pass_its_limit(harm):
    agent = harm.load("middleware-unknown-tool/bad_limit_names_the_function.py").agent

    state = harm.run(agent, call("web_search", query="a"), call("web_search", query="b"))

    assert tool_results(state) == ["three results"] * 2


def test_retry_never_runs_so_the_call_is_tried_once(harm):
    case = harm.load("retry-never-runs/bad_error_handler_inside.py")

    state = harm.run(case.agent, call("share_price", ticker="ABC"))

    assert (case.ATTEMPTS, tool_results(state)) == (["ABC"], ["The tool failed with TimeoutError."])


def test_shell_path_mismatch_finds_no_script_that_the_model_can_read(harm):
    agent = harm.load("shell-path-mismatch/bad_virtual_path_in_command.py").agent
    script = "/scripts/totals.sh"

    read, run = tool_results(
        harm.run(agent, call("read_file", file_path=script), call("execute", command=f"sh {script}"))
    )

    assert ("total: 42" in read, "total: 42" in run) == (True, False)
