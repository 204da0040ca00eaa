import pytest
from langchain_core.messages import AIMessage, HumanMessage
from support.provider import call


def test_subclass_appended_leaves_the_write_tools_on_offer(harm):
    agent = harm.load("subclass-appended/bad_read_only_files.py").agent

    assert "write_file" in harm.first_request(agent).tools


def test_middleware_name_collision_raises_and_names_neither(harm):
    with pytest.raises(AssertionError, match="duplicate") as raised:
        harm.load("middleware-name-collision/bad_decorator_factory.py")

    assert "reminder" not in str(raised.value)


def test_middleware_name_collision_removes_every_file_tool(harm):
    agent = harm.load("middleware-name-collision/bad_accidental_replacement.py").agent

    assert list(harm.first_request(agent).tools) == ["task"]


def test_replacement_drops_config_so_a_write_misses_the_disk(harm):
    case = harm.load("replacement-drops-config/bad_backend.py")

    state = harm.run(case.agent, call("write_file", file_path="/note.txt", content="x"))

    assert "/note.txt" in state["files"]
    assert not (case.folder / "note.txt").exists()


def test_patch_tool_calls_excluded_sends_an_unanswered_call(harm):
    agent = harm.load("patch-tool-calls-excluded/bad_by_class.py").agent
    interrupted = AIMessage("", tool_calls=[{"name": "ls", "args": {"path": "/"}, "id": "call_1"}])

    request = harm.first_request(agent, say={"messages": [HumanMessage("List."), interrupted, HumanMessage("Stop.")]})

    assert [message["role"] for message in request.messages[1:]] == ["user", "assistant", "user"]


def test_middleware_as_tool_raises_about_the_tool_decorator(harm):
    with pytest.raises(ValueError, match="tool decorator") as raised:
        harm.load("middleware-as-tool/bad_decorated_hook.py")

    assert "middleware=" not in str(raised.value)
