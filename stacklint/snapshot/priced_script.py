"""The plain conversation whose cost is counted."""

from collections.abc import Container, Iterable
from dataclasses import replace

from stacklint.snapshot.catalogue import DELEGATING_TOOL
from stacklint.snapshot.script import Call, Reply, Script, Turn

TURNS = 5
_TWO_CALLS = (Reply((Call(),)),) * 2
_OWN_TURNS = tuple(Turn(f"Question {number}, please.", _TWO_CALLS) for number in range(1, TURNS + 1))
_TASK = "Please hand this on."

SCRIPT = Script(
    "cost", (*_OWN_TURNS, Turn(_TASK, (Reply((Call(DELEGATING_TOOL, replies=_TWO_CALLS),)),))), long_results=True
)
"""Five turns with two tool calls each, and then a turn in which a subagent makes two."""


def for_subagents(routes: Iterable[tuple[str, ...]], hosts: Container[tuple[str, ...]]) -> Script:
    """`SCRIPT` with its last turn once for each of the routes."""
    task = Script(SCRIPT.name, (Turn(_TASK, _TWO_CALLS),))
    return replace(SCRIPT, turns=(*_OWN_TURNS, *(task.from_root(route, hosts).turns[0] for route in routes)))
