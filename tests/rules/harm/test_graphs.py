import asyncio

import pytest
from langgraph.errors import InvalidUpdateError
from langgraph.types import Command
from support.provider import call


def roles(request):
    return [message["role"] for message in request.messages]


def test_join_runs_twice_first_on_half_of_the_results(harm):
    state = harm.load("join-runs-twice/bad_uneven_branches.py").graph.invoke({})

    assert state["reports"] == ["up 2%; <p>a merger</p>", "up 2%; a merger"]


def test_goto_beside_edge_takes_both_ways(harm):
    state = harm.load("goto-beside-edge/bad_skip_with_a_static_edge.py").graph.invoke({"paid": True})

    assert state["done"] == ["charge", "ship", "ship"]


def test_goto_beside_edge_does_not_end_the_run(harm):
    graph = harm.load("goto-beside-edge/bad_end_from_a_helper.py").graph

    assert asyncio.run(graph.ainvoke({"text": "spam"}))["status"] == "published"


def test_route_unknown_target_raises_on_the_first_call(harm):
    with pytest.raises(KeyError, match="tools"):
        harm.run(harm.load("route-unknown-target/bad_tools_key_missing.py").graph, call("find_recipe", dish="egg"))


def test_route_unknown_target_ends_the_run_in_silence(harm):
    graph = harm.load("route-unknown-target/bad_member_names_no_node.py").graph

    assert graph.invoke({"text": "money back"}) == {"text": "money back"}


def test_list_added_twice_repeats_what_the_subgraph_was_given(harm):
    state = harm.load("list-added-twice/bad_subgraph_shares_the_key.py").graph.invoke({"topic": "taxes"})

    assert state["notes"] == ["opened", "opened", "inspected"]


@pytest.mark.parametrize(
    ("case", "calls"),
    [
        ("bad_chain_in_a_method", 2),
        ("bad_agent_without_checkpoints", 2),
        ("good_agent_with_the_runs_checkpoints", 1),
        ("good_work_in_a_task", 1),
    ],
)
def test_work_before_interrupt_is_done_again_unless_it_is_saved(harm, case, calls):
    graph = harm.load(f"work-before-interrupt/{case}.py").graph

    harm.run(graph)
    harm.run(graph, say=Command(resume="Send it."))

    assert len(harm.requests) == calls


@pytest.mark.parametrize(
    ("case", "reply", "sent"),
    [
        ("bad_result_alone", call("to_loans"), ["user", "tool"]),
        ("bad_reply_goes_to_no_tools", call("to_loans"), ["system", "user", "assistant"]),
    ],
)
def test_handoff_breaks_history_for_the_next_agent(harm, case, reply, sent):
    harm.run(harm.load(f"handoff-breaks-history/{case}.py").graph, reply)

    assert roles(harm.requests[1]) == sent


def test_handoff_loses_parallel_call_beside_it(harm):
    graph = harm.load("handoff-loses-parallel-call/bad_tool_beside_another.py").graph

    harm.run(graph, [call("balance"), call("to_loans")])

    assert roles(harm.requests[1]) == ["user", "assistant", "tool"]
    assert len(harm.requests[1].messages[1]["tool_calls"]) == 2


def test_context_not_passed_leaves_it_none(harm):
    with pytest.raises(AttributeError, match="'NoneType' object has no attribute 'greeting'"):
        harm.load("context-not-passed/bad_defaults_never_apply.py").ask("hi")


@pytest.mark.parametrize(("case", "times"), [("bad_own_log_of_dicts", 2), ("good_message_objects", 1)])
def test_history_sent_again_repeats_a_message_without_an_id(harm, case, times):
    chat = harm.load(f"history-sent-again/{case}.py").chat

    chat("first")

    assert [message.text for message in chat("second")["messages"]].count("first") == times


def test_state_key_undeclared_in_a_graph_is_dropped(harm):
    graph = harm.load("state-key-undeclared/bad_node_of_a_graph.py").graph

    assert graph.invoke({"text": "fire"})["queue"] == "inbox"


def test_parallel_state_conflict_of_workers_ends_the_run(harm):
    with pytest.raises(InvalidUpdateError, match="summaries"):
        harm.load("parallel-state-conflict/bad_workers_of_a_graph.py").graph.invoke({"chapters": ["one", "two"]})


def test_tool_error_unhandled_by_a_tool_node_ends_the_run(harm):
    with pytest.raises(ValueError, match="At most 500"):
        harm.run(harm.load("tool-error-unhandled/bad_plain_tool_node.py").graph, call("transfer", amount=900))
