import shutil

import pytest
from support.cases import REPOSITORY, copy_case, needs_deepagents
from support.pins import assert_pinned

pytestmark = needs_deepagents(">=0.7.32")


@pytest.fixture
def desk(project):
    shutil.copy(REPOSITORY / "examples/support_desk.py", project.folder)
    return project


def test_a_trace_follows_a_call_into_a_subagent_and_through_its_gate(desk):
    result = desk.run("trace", "support_desk.py", "--agent", "billing", "--call", "refund_order")

    assert_pinned("commands/trace", result.stdout)


def test_a_rejected_call_does_not_run(desk):
    (trace,) = desk.json("trace", "support_desk.py", "--agent", "billing", "--call", "refund_order", "--reject")[
        "traces"
    ]

    assert {step["tool"] for step in trace["steps"] if step["kind"] == "tool"} == {"task"}
    assert all(step["request"]["tokens"] > 1000 for step in trace["steps"] if step["kind"] == "request")


@pytest.mark.parametrize(("tool", "advice"), [("refund_order", "--agent billing"), ("lookup_ordr", "`lookup_order`?")])
def test_a_tool_that_the_agent_lacks_is_refused(desk, tool, advice):
    result = desk.run("trace", "support_desk.py", "--call", tool)

    assert (result.exit_code, result.stdout, advice in result.stderr) == (2, "", True)


def test_the_command_in_a_finding_shows_its_fault(project):
    case = "tool-runs-twice/bad_log_then_call_again.py"
    copy_case(case, project.folder)
    (finding,) = project.json("check", case, "--rehearse")["findings"]

    result = project.run(*finding["notes"][-1].split("`")[1].split()[1:])

    assert f"Stopped at a fault: {finding['message']}" in result.stdout
