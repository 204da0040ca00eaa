from pathlib import Path

import pytest
from langgraph.types import Command
from support.provider import call, delegate

SHIP = call("ship_parcel", address="Oslo")
SHIPPED = "shipped to Oslo"


def was_sent(harm, text):
    return any(text in request.text for request in harm.requests)


def paused(state):
    return "__interrupt__" in state


def write(path):
    return call("write_file", file_path=path, content="changed")


def resume(decision):
    return Command(resume={"decisions": [{"type": decision}]})


def test_interrupt_unknown_tool_lets_the_tool_run(harm):
    agent = harm.load("interrupt-unknown-tool/bad_subagent_name.py").agent

    assert not paused(harm.run(agent, delegate("courier"), SHIP))
    assert was_sent(harm, SHIPPED)


@pytest.mark.parametrize(
    ("case", "replies"), [("bad_plain_agent", [SHIP]), ("bad_saver_on_subagent_only", [delegate("courier"), SHIP])]
)
def test_interrupt_no_checkpointer_pauses_and_cannot_resume(harm, case, replies):
    agent = harm.load(f"interrupt-no-checkpointer/{case}.py").agent

    assert paused(harm.run(agent, *replies))
    with pytest.raises(RuntimeError, match="checkpointer"):
        harm.run(agent, say=resume("approve"))


@pytest.mark.parametrize("decision", ["deny", "reject"])
def test_interrupt_invalid_decision_leaves_no_way_to_say_no(harm, decision):
    agent = harm.load("interrupt-invalid-decision/bad_deny_in_constant.py").agent

    assert paused(harm.run(agent, SHIP))
    with pytest.raises(ValueError, match="not allowed"):
        harm.run(agent, say=resume(decision))


def test_interrupt_invalid_decision_key_never_reaches_the_reviewer(harm):
    agent = harm.load("interrupt-invalid-decision/bad_message_key.py").agent

    (question,) = harm.run(agent, SHIP)["__interrupt__"]

    assert "Is the address right?" not in str(question.value)


@pytest.mark.parametrize(
    ("case", "gated", "free"),
    [
        ("bad_gate_in_middleware", [], [delegate()]),
        ("bad_own_gates_replace", [], [delegate("courier")]),
        ("bad_gated_on_one_subagent", [delegate("courier")], []),
        ("bad_gated_on_one_sibling", [delegate("foreign")], [delegate("domestic")]),
    ],
)
def test_approval_bypassed_pauses_on_one_route_only(harm, case, gated, free):
    agent = harm.load(f"approval-bypassed/{case}.py").agent

    assert not paused(harm.run(agent, *free, SHIP))
    assert was_sent(harm, SHIPPED)
    assert paused(harm.run(agent, *gated, SHIP))


def test_approval_incomplete_deletes_without_a_pause(harm):
    case = harm.load("approval-incomplete/bad_delete_forgotten.py")

    assert not paused(harm.run(case.agent, call("delete", file_path="/stock.txt")))
    assert not (case.folder / "depot/stock.txt").exists()


def test_guard_not_inherited_lets_a_limit_be_passed(harm):
    agent = harm.load("guard-not-inherited/bad_call_limit.py").agent

    harm.run(agent, SHIP, delegate(), call("ship_parcel", address="Bergen"))

    assert was_sent(harm, SHIPPED)
    assert was_sent(harm, "shipped to Bergen")


@pytest.mark.parametrize(
    ("case", "use", "result"),
    [
        ("bad_other_pii_type", call("track_parcel", number="7"), "kim@example.org"),
        ("bad_decorated_blocklist", SHIP, SHIPPED),
    ],
)
def test_guard_not_inherited_holds_on_the_main_agent_only(harm, case, use, result):
    agent = harm.load(f"guard-not-inherited/{case}.py").agent

    harm.run(agent, use)
    assert not was_sent(harm, result)
    harm.run(agent, delegate(), use)
    assert was_sent(harm, result)


@pytest.mark.parametrize(
    ("case", "subagent"), [("bad_other_model", "auditor"), ("bad_filtering_hook", "general-purpose")]
)
def test_excluded_tool_reachable_writes_by_delegating(harm, case, subagent):
    agent = harm.load(f"excluded-tool-reachable/{case}.py").agent

    state = harm.run(agent, delegate(subagent), write("/stock.txt"))

    assert "write_file" not in harm.requests[0].tools
    assert "/stock.txt" in state["files"]


def test_permission_shadowed_denies_the_exception(harm):
    harm.run(harm.load("permission-shadowed/bad_exception_after_deny.py").agent, write("/outbox/label.txt"))

    assert was_sent(harm, "permission denied for write on /outbox/label.txt")


@pytest.mark.parametrize(
    ("case", "route"),
    [
        ("bad_wider_allow", [delegate("clerk")]),
        ("bad_false_on_subagent", [delegate("clerk")]),
        ("bad_replaced_file_tools", []),
        ("bad_replaced_gates", []),
    ],
)
def test_permission_bypassed_lets_the_write_through(harm, case, route):
    agent = harm.load(f"permission-bypassed/{case}.py").agent

    assert "/books/closed/2024.csv" in harm.run(agent, *route, write("/books/closed/2024.csv"))["files"]


@pytest.mark.parametrize(("case", "folder"), [("bad_host_path", "/books"), ("bad_folder_behind_route", "/depot/books")])
def test_permission_never_matches_lets_the_file_be_read(harm, case, folder):
    harm.run(harm.load(f"permission-never-matches/{case}.py").agent, call("read_file", file_path=f"{folder}/2024.csv"))

    assert was_sent(harm, "boxes,12")


@pytest.mark.parametrize("case", ["bad_block_mode", "bad_operation_as_text"])
def test_permission_invalid_value_lets_the_write_through(harm, case):
    agent = harm.load(f"permission-invalid-value/{case}.py").agent

    assert "/books/2024.csv" in harm.run(agent, write("/books/2024.csv"))["files"]


def test_permission_allow_only_lets_any_path_be_written(harm):
    agent = harm.load("permission-allow-only/bad_mode_left_out.py").agent

    assert "/elsewhere.txt" in harm.run(agent, delegate("clerk"), write("/elsewhere.txt"))["files"]


def test_permission_misses_dotfiles_lets_only_the_dotfile_be_read(harm):
    agent = harm.load("permission-misses-dotfiles/bad_dot_folder_behind_route.py").agent

    paths = ("/depot/stock/boxes.txt", "/depot/books/.drafts/prices.txt")
    harm.run(agent, [call("read_file", file_path=path) for path in paths])

    assert not was_sent(harm, "12 boxes")
    assert was_sent(harm, "boxes cost 3")


def test_unsafe_filesystem_root_reads_outside_the_root(harm):
    case = harm.load("unsafe-filesystem-root/bad_default_of_composite.py")
    outside = Path(case.folder.parent, "diary.txt")
    outside.write_text("not for the agent")

    harm.run(case.agent, call("read_file", file_path=str(outside)))

    assert was_sent(harm, "not for the agent")


def test_shell_without_approval_runs_a_command(harm):
    case = harm.load("shell-without-approval/bad_default_of_composite.py")

    assert not paused(harm.run(case.agent, call("execute", command="echo hello > ran.txt")))
    assert (case.folder / "ran.txt").exists()
