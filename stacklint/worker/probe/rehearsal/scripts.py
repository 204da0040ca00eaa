"""The scripts of `check --rehearse`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from stacklint.snapshot.script import EVERY_TOOL, QUESTION, SAME_CALL, Call, Flaw, Reply, Script, Turn
from stacklint.worker.describe.stack.hooks import hook_names, user_hooks
from stacklint.worker.describe.tools.registered import tools_of
from stacklint.worker.probe.rehearsal.decision_inputs import stored_keys
from stacklint.worker.probe.rehearsal.made_up import marked_question, marker
from stacklint.worker.spy.tree import LiveAgent

MAX_SINGLE_CALLS = 8
MAX_COMPARED_CALLS = 4
SHORT_TURNS = 40
FOLLOW_UP = "Thanks. One more thing, please."
LONG_TURNS = ((1,), (3, 1), (), (2,), (1, 2), (3,), (2, 1), (1,), (2,))
"""The number of calls in each reply of each turn. Whatever a window's size, it comes to open on a tool result."""
DENSE_TURNS = ((2, 2, 3), (5, 4), (3, 1, 6), (2, 4, 1))
_TRIMMING = ("before_agent", "before_model", "wrap_model_call", "after_agent")

_ONE, _ALL = Reply((Call(),)), Reply((Call(EVERY_TOOL),))
_FAILING = Reply((Call(fails=True),))


def scripts_for(root: LiveAgent) -> Iterator[Script]:
    """Those that every agent plays, shortest first. `production` chooses among the others."""
    yield Script("tools", (Turn(QUESTION, _each_tool(root)), Turn(FOLLOW_UP, (Reply((Call(SAME_CALL),)),))))
    yield Script("parallel", (Turn(QUESTION, (_ALL,)),))
    if tool_wrappers(root):
        yield Script("failure", (Turn(QUESTION, (_FAILING,)), Turn(FOLLOW_UP)))
    for agent in list(root.walk())[1:]:
        if agent.parent and (agent.parent.graph is not None or agent.graph is not None) and agent.kind != "remote":
            yield from _delegations(agent, {each.route for each in root.walk() if each.graph is None})
    yield _long("long", LONG_TURNS)
    # A hook that trims now and then may happen to cut one conversation in all the right places.
    if any("messages" in stored_keys(function) for _, name, function in user_hooks(root) if name.endswith(_TRIMMING)):
        yield _long("dense", DENSE_TURNS)


def _long(name: str, sizes: tuple[tuple[int, ...], ...]) -> Script:
    turns = [Turn(f"Question {number}, please.", _replies(each)) for number, each in enumerate(sizes, 1)]
    return Script(name, (*turns, Turn(FOLLOW_UP, (_ONE,), summarized=True), Turn()), long_results=True)


def _delegations(agent: LiveAgent, hosts: set[tuple[str, ...]]) -> Iterator[Script]:
    def script(name: str, *replies: Reply) -> Script:
        return Script(f"{name}:{'/'.join(agent.route[1:])}", (Turn(QUESTION, replies),)).from_root(agent.route, hosts)

    if agent.graph is None or not any(user_hooks(agent)):
        yield script("delegate", _ALL)
        return
    yield script("delegate", *_each_tool(agent), _ALL, *_replies(sum(LONG_TURNS, ())))
    if tool_wrappers(agent):
        yield script("failure", _FAILING)


def _each_tool(agent: LiveAgent) -> tuple[Reply, ...]:
    return (_ONE,) * min(len(tools_of(agent)), MAX_SINGLE_CALLS)


def _replies(sizes: tuple[int, ...]) -> tuple[Reply, ...]:
    return tuple(Reply((Call(),) * size) for size in sizes)


def tool_wrappers(agent: LiveAgent) -> list[Any]:
    """The layers that have a `wrap_tool_call`, without which nothing can catch a tool's error."""
    return [layer for layer in agent.middleware if any(name.endswith("wrap_tool_call") for name in hook_names(layer))]


def broken_replies() -> Script:
    flawed = (Reply((Call(),), flaw="unparsable"), Reply(flaw="cut-off"), Reply(flaw="empty"))
    return Script("broken", (*(Turn(marked_question(number), (each,)) for number, each in enumerate(flawed)), Turn()))


def invalid_calls() -> Script:
    flaws: tuple[Flaw, ...] = ("missing", "mistyped")
    replies = (*(replace(_ALL, flaw=flaw) for flaw in flaws), replace(_ONE, flaw="unknown"))
    return Script("invalid", (Turn(QUESTION, replies),))


def long_task() -> Script:
    """The second turn is summarized in its middle. The third has over thirty messages."""
    summarized = (_ONE, _ONE, replace(_ONE, then_summarized=True))
    replies = ((), summarized, _replies((4,) * 6))
    return Script("task", tuple(Turn(marked_question(number), each) for number, each in enumerate(replies)))


def taken_over() -> Script:
    turns = (Turn(marked_question(2), (_ONE,)), Turn(marked_question(3)))
    return Script("history", turns, history=(marked_question(0), marked_question(1)))


def many_turns(*, with_calls: bool) -> Script:
    """The last turn opens another thread."""
    replies = (_ONE,) if with_calls else ()
    turns = (Turn(marked_question(each), replies, thread=each // SHORT_TURNS) for each in range(SHORT_TURNS + 1))
    return Script("turns", tuple(turns), own_limit=True)


def three_threads(*, as_three_people: bool) -> Script:
    """Two at once, and a third after them."""
    turns = [Turn(marked_question(each), (_ONE,), thread=each, overlaps=each == 1) for each in range(3)]
    people = (replace(turn, person=marker(turn.thread)) for turn in turns)
    return Script("threads", tuple(people if as_three_people else turns))


def every_hook(name: str, agent: LiveAgent) -> Script:
    """The shortest conversation in which each kind of hook has something to do."""
    return Script(name, (Turn(QUESTION, _each_tool(agent)[:MAX_COMPARED_CALLS]), Turn(FOLLOW_UP, (_FAILING,))))


def failing_call(tool: str) -> Script:
    return Script(f"error:{tool}", (Turn(QUESTION, (Reply((Call(tool, fails=True),)),)),))
