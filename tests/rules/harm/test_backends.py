import pytest
from langgraph.store.base import InvalidNamespaceError
from support.cases import needs_deepagents
from support.provider import call


def write(path):
    return call("write_file", file_path=path, content="Tea, no sugar.")


def read(path):
    return call("read_file", file_path=path)


def last_tool_result(result):
    return [message for message in result["messages"] if message.type == "tool"][-1].text


def test_store_missing_raises_only_under_the_route(harm):
    agent = harm.load("store-missing/bad_route.py").assistant

    assert "/draft.md" in harm.run(agent, write("/draft.md"))["files"]
    with pytest.raises(AttributeError, match="NoneType"):
        harm.run(agent, write("/memories/tea.md"))


@pytest.mark.parametrize(
    ("case", "error"),
    [
        ("bad_tuple_not_callable", TypeError),
        ("bad_no_parameter", TypeError),
        ("bad_email_label", InvalidNamespaceError),
    ],
)
def test_store_namespace_invalid_raises_on_the_first_write(harm, case, error):
    agent = harm.load(f"store-namespace-invalid/{case}.py").agent

    with pytest.raises(error):
        harm.run(agent, write("/notes/tea.md"))


@needs_deepagents(">=0.7")
def test_backend_mismatch_hides_the_files_on_disk(harm):
    case = harm.load("backend-mismatch/bad_default_backend.py")

    assert (case.folder / "workspace" / "notes.md").exists()
    assert "not found" in last_tool_result(harm.run(case.agent, read("/notes.md")))


def test_backend_mismatch_lists_a_skill_that_cannot_be_read(harm):
    agent = harm.load("backend-mismatch/bad_skills_on_disk_tools_on_state.py").agent

    result = harm.run(agent, read("/skills/release-notes/SKILL.md"))

    assert "/skills/release-notes/SKILL.md" in harm.requests[0].system
    assert "not found" in last_tool_result(result)


@pytest.mark.parametrize("case", ["bad_pattern", "bad_no_leading_slash"])
def test_backend_route_invalid_keeps_the_file_in_the_thread(harm, case):
    agent = harm.load(f"backend-route-invalid/{case}.py").agent

    result = harm.run(agent, write("/memories/tea.md"))

    assert "/memories/tea.md" in result["files"]
    assert agent.store.search(("memories",)) == []


def test_backend_route_invalid_ignores_the_root(harm):
    case = harm.load("backend-route-invalid/bad_non_virtual_route.py")

    assert (case.folder / "handbook" / "leave-policy.md").exists()
    assert "not found" in last_tool_result(harm.run(case.agent, read("/handbook/leave-policy.md")))


@needs_deepagents("<0.7.29")
def test_backend_route_invalid_garbles_the_listing(harm):
    agent = harm.load("backend-route-invalid/bad_no_trailing_slash.py").assistant

    result = harm.run(agent, write("/memories/a.md"), call("ls", path="/memories"))

    assert "/memorie/a.md" in last_tool_result(result)
