import pytest
from langgraph.types import Command
from pydantic import ValidationError
from support.provider import call

LOOKUP = call("lookup_order", order_id="7")


def test_request_lost_in_a_turn_with_many_calls(harm):
    harm.run(harm.load("request-lost/bad_window_of_replies.py").agent, *[LOOKUP] * 5, say="Where is my kettle?")

    assert ["kettle" in request.text for request in harm.requests] == [True] * 5 + [False]


def test_request_lost_behind_the_first_question(harm):
    history = [("user", "First?"), ("assistant", "Yes."), ("user", "Second?")]

    harm.run(harm.load("request-lost/bad_first_question_moves_last.py").agent, say={"messages": history})

    assert harm.requests[0].messages[-1]["content"] == "First?"


def test_late_turn_differs_once_the_limit_is_used_up(harm):
    agent = harm.load("late-turn-differs/bad_count_never_reset.py").agent

    answers = [harm.run(agent)["messages"][-1].text for _ in range(27)]

    assert answers == ["ok"] * 25 + ["This run took too many steps."] * 2


def test_late_turn_differs_as_the_list_doubles(harm):
    agent = harm.load("late-turn-differs/bad_whole_list_into_a_reducer.py").agent

    assert [len(harm.run(agent)["audit"]) for _ in range(5)] == [1, 3, 7, 15, 31]


def test_threads_share_state_when_they_overlap(harm):
    agent = harm.load("threads-share-state/bad_goal_on_self.py").agent
    first = agent.stream({"messages": [("user", "Ann's order")]}, {"configurable": {"thread_id": "ann"}})

    next(first)
    harm.run(agent, say="Bob's order")
    list(first)

    assert harm.requests[-1].messages[-1]["content"] == "Ann's order"
    assert "Bob's order" in harm.requests[-1].system


def test_sync_async_differ_in_the_prompt(harm):
    agent = harm.load("sync-async-differ/bad_async_twin_does_less.py").agent

    assert ["refund" in harm.first_request(agent, use_async=each).system for each in (False, True)] == [True, False]


def test_sync_async_differ_in_what_a_backend_allows(harm):
    agent = harm.load("sync-async-differ/bad_only_the_sync_method_of_a_backend.py").agent
    write = call("write_file", file_path="/a.md", content="a")

    results = [harm.run(agent, write, use_async=each)["messages"][-2].text for each in (False, True)]

    assert ["read-only" in each for each in results] == [True, False]


def test_error_becomes_answer_and_the_model_never_reads_it(harm):
    agent = harm.load("error-becomes-answer/bad_handled_by_the_tool.py").agent

    result = harm.run(agent, call("lookup_order", order_id="#7"))

    assert "Correct it and call again" in result["messages"][-1].text
    assert len(harm.requests) == 1


def test_offered_tool_cannot_run_in_a_plain_agent(harm):
    with pytest.raises(ValueError, match="weather"):
        harm.run(harm.load("offered-tool-cannot-run/bad_added_to_a_plain_agent.py").agent)


def test_offered_tool_cannot_run_in_a_deep_agent(harm):
    agent = harm.load("offered-tool-cannot-run/bad_added_to_a_deep_agent.py").agent

    result = harm.run(agent, call("weather", city="Oslo"))

    assert "weather" in harm.requests[0].tools
    assert "not a valid tool" in result["messages"][-2].text


def test_subclass_drops_base_instructions(harm):
    cases = ("good_hook_calls_super", "bad_hook_without_super")
    prompts = [harm.first_request(harm.load(f"subclass-drops-base/{each}.py").agent).system for each in cases]

    assert ["write_todos" in each for each in prompts] == [True, False]


def test_subclass_drops_base_keys(harm):
    agent = harm.load("subclass-drops-base/bad_schema_without_the_base_keys.py").agent

    assert "todos" not in harm.run(agent, call("write_todos", todos=[{"content": "Look", "status": "pending"}]))


def test_subclass_drops_base_sign_of_more_lines(harm):
    cases = ("good_window_with_next_offset", "bad_window_without_next_offset")
    agents = [harm.load(f"subclass-drops-base/{each}.py").agent for each in cases]

    results = [harm.run(each, call("read_file", file_path="/manual.md"))["messages"][-2].text for each in agents]

    assert ["next offset" in each for each in results] == [True, False]
    assert all("Section 299" not in each for each in results)


def test_hook_crashes_on_every_resume_after_a_malformed_answer(harm):
    agent = harm.load("hook-crashes/bad_on_a_malformed_answer.py").agent
    harm.run(agent, LOOKUP)

    for answer in ("yes", {"approved": True}):
        with pytest.raises(ValidationError):
            harm.run(agent, say=Command(resume=answer))


def test_hook_crashes_on_a_call_that_the_tool_would_refuse(harm):
    with pytest.raises(KeyError, match="order_id"):
        harm.run(harm.load("hook-crashes/bad_on_a_missing_argument.py").agent, call("lookup_order"))


def test_state_not_serializable_in_a_late_turn(harm):
    agent = harm.load("state-not-serializable/bad_serializer_refuses_a_late_snapshot.py").agent

    with pytest.raises(TypeError, match="may not be saved"):
        [harm.run(agent) for _ in range(40)]

    assert len(harm.requests) > 10


def test_subclass_drops_base_download(harm):
    with pytest.raises(NotImplementedError):
        harm.run(harm.load("subclass-drops-base/bad_backend_without_download.py").agent)
