import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stacklint.compare.comparison import compare
from stacklint.compare.lockfile import (
    LockedAgent,
    LockedBackend,
    LockedGate,
    LockedMiddleware,
    LockedPart,
    LockedPermission,
    LockedTarget,
    LockedTool,
)
from stacklint.compare.moved_text import shown_lines
from stacklint.compare.sequences import moved

PAY = LockedTool("pay", "user", ("Pay.",))
ASK = LockedGate("pay", ("approve", "reject"))
STATE = LockedBackend("/", "state", "StateBackend")
DENY = LockedPermission("deny", "write", "/secret/**")
ALLOW = LockedPermission("allow", "write", "/**")
ALLOW_READ = LockedPermission("allow", "read", "/**")
INTERRUPT = LockedPermission("interrupt", "write", "/secret/**")


def agent(route="main", **facts):
    usual = {"seen": "request", "model": "openai:gpt-5.1", "tools": (PAY,), "backends": (STATE,)}
    return LockedAgent(tuple(route.split("/")), **usual | facts)


def disk(root="<project>/work", *, virtual_mode=True):
    return LockedBackend("/", "disk", "FilesystemBackend", root, virtual_mode)


def says(text):
    return (LockedPart("user", (text,)),)


def compared(before, after, *, partial=False):
    old, new = LockedTarget(".", agents=tuple(before)), LockedTarget(".", partial=partial, agents=tuple(after))
    return compare({"a.py": old}, {"a.py": new})


def kinds(before, after, **options):
    """A `!` marks a change that widens."""
    return [change.kind + "!" * change.widens for change in compared(before, after, **options).changes]


@pytest.mark.parametrize(
    ("field", "before", "after", "expected"),
    [
        ("tools", [], [PAY], ["tool-added!"]),
        ("tools", [PAY], [], ["tool-removed"]),
        ("gates", [ASK], [], ["gate-removed!"]),
        ("gates", [LockedGate("absent")], [], ["gate-removed"]),
        ("gates", [], [ASK], ["gate-added"]),
        ("gates", [ASK], [LockedGate("pay", ASK.decisions, conditional=True)], ["gate-changed!"]),
        ("gates", [ASK], [LockedGate("pay", ("approve",))], ["gate-changed!"]),
        ("gates", [ASK], [LockedGate("pay", ("reject",))], ["gate-changed"]),
        ("permissions", [DENY], [], ["permission-removed!"]),
        ("permissions", [ALLOW, DENY], [DENY], ["permission-removed"]),
        ("permissions", [DENY], [INTERRUPT], ["permission-removed!", "permission-added"]),
        ("permissions", [INTERRUPT], [DENY], ["permission-removed", "permission-added"]),
        ("permissions", [DENY], [ALLOW, DENY], ["permission-added!"]),
        ("permissions", [DENY], [DENY, ALLOW], ["permission-added"]),
        ("permissions", [DENY], [ALLOW_READ, DENY], ["permission-added"]),
        ("permissions", [DENY, ALLOW], [ALLOW, DENY], ["permission-moved!"]),
        ("permissions", [ALLOW, DENY], [DENY, ALLOW], ["permission-moved"]),
        ("backends", [STATE], [disk()], ["backend-changed!"]),
        ("backends", [disk()], [STATE], ["backend-changed"]),
        ("backends", [disk()], [disk("<project>")], ["backend-changed!"]),
        ("backends", [disk()], [disk("<project>/work/out")], ["backend-changed"]),
        ("backends", [disk()], [disk(virtual_mode=False)], ["backend-changed!"]),
        ("middleware", [LockedMiddleware("PIIMiddleware[email]", "user")], [], ["middleware-removed!"]),
        ("middleware", [LockedMiddleware("Log", "user")], [], ["middleware-removed"]),
    ],
)
def test_what_widens(field, before, after, expected):
    assert kinds([agent(**{field: tuple(before)})], [agent(**{field: tuple(after)})]) == expected


def test_what_widens_comes_first_across_agents():
    before = [agent(prompt=says("a")), agent("main/clerk", gates=(ASK,))]
    assert kinds(before, [agent(prompt=says("b")), agent("main/clerk")]) == ["gate-removed!", "prompt-changed"]


def test_a_renamed_agent_keeps_its_subagents():
    assert kinds([agent(), agent("main/clerk")], [agent("shop"), agent("shop/clerk")]) == ["agent-renamed"]


def test_a_subagent_that_moves_is_compared_with_its_former_self():
    lead = agent("main/lead", prompt=says("Lead."))
    before, after = [agent(), lead, agent("main/clerk", gates=(ASK,))], [agent(), lead, agent("main/lead/clerk")]
    assert kinds(before, after) == ["agent-moved!", "gate-removed!"]


def test_a_different_agent_is_no_rename():
    assert kinds([agent("a", prompt=says("a"))], [agent("b", prompt=says("b"))]) == ["agent-added!", "agent-removed"]


def test_what_a_partly_seen_target_lacks_is_not_called_removed():
    found = kinds([agent(), agent("other")], [agent(tools=())], partial=True)
    assert found == ["view-changed", "tool-unseen", "agent-unseen"]


def test_without_a_request_the_gates_are_still_compared():
    assert kinds([agent(gates=(ASK,), prompt=says("a"))], [agent(seen="stack")]) == ["gate-removed!", "view-changed"]


def test_both_sides_are_counted_for_the_new_model():
    (tokens,) = compared([agent(model="anthropic:claude-sonnet-4-6", api="messages")], [agent()]).tokens
    assert tokens.before == tokens.after > 0


def test_text_that_moves_to_another_agent_shows_as_moved():
    def prompt(*lines):
        return (LockedPart("user", lines),)

    rules = ("Never refund twice.", "", "Ask for the order's number.")
    before = [agent(prompt=prompt("Help.", *rules)), agent("main/clerk", prompt=prompt("File."))]
    after = [agent(prompt=prompt("Help.")), agent("main/clerk", prompt=prompt("File.", *rules, "Be quick."))]

    gone, come = compared(before, after).changes

    assert gone.message == "your system prompt changed: the text has only moved"
    assert list(shown_lines(come))[1:] == [" File.", "~ moved here, 2 lines: Never refund twice.", "+Be quick."]


def unique(*values):
    return st.lists(st.sampled_from(values), unique_by=lambda value: getattr(value, "name", value)).map(tuple)


agents = st.builds(
    agent,
    model=st.sampled_from(["a", "b"]),
    tools=unique(PAY, LockedTool("pay", "user", ("Pay!",)), LockedTool("ls", "user"), LockedTool("ls", "Files")),
    middleware=unique(LockedMiddleware("A", "user"), LockedMiddleware("A", "default"), LockedMiddleware("B", "user")),
    permissions=unique(DENY, ALLOW, INTERRUPT),
    prompt=st.text("a\n", max_size=3).map(lambda text: (LockedPart("user", tuple(text.split("\n"))),)),
)


@given(agents, agents, st.sampled_from(["model", "tools", "middleware", "permissions", "prompt"]))
def test_there_is_a_change_exactly_when_the_records_differ(one, other, field):
    before, after = (agent(**{field: getattr(side, field)}) for side in (one, other))
    assert bool(kinds([before], [after])) == (before != after)


@given(st.permutations(range(6)))
def test_as_few_items_as_possible_are_called_moved(order):
    staying = [item for item in order if item not in moved(range(6), order)]
    assert staying == sorted(staying)
    assert all(list(longer) != sorted(longer) for longer in itertools.combinations(order, len(staying) + 1))
