"""Which hook makes a request differ from the one before it, and so ends the prefix that a provider has cached."""

from collections.abc import Sequence
from typing import Any

from stacklint.snapshot.rehearsal import Prefix
from stacklint.worker.probe.rehearsal.changes import Asking, Print
from stacklint.worker.providers.base import names_of
from stacklint.worker.spy.tree import concrete

Outline = dict[Prefix, Any]


def outline(asking: Asking) -> Outline:
    model, tools = names_of(concrete(asking.model)), (asking.tools, asking.descriptions)
    return {"model": model, "tools": tools, "prompt": asking.system, "messages": asking.prints}


def unsettled(last: tuple[Outline, Outline], now: tuple[Outline, Outline]) -> tuple[Prefix, ...]:
    """Each pair is what a wrapper got and what it passed on."""

    def is_steady(part: Prefix, side: int) -> bool:
        before, after = last[side][part], now[side][part]
        return only_grows(before, after) if part == "messages" else bool(before == after)

    return tuple(part for part in now[0] if is_steady(part, 0) and not is_steady(part, 1))


def only_grows(before: Sequence[Print], after: Sequence[Print]) -> bool:
    """No provider sees the id of a message."""
    return [each._replace(id=None) for each in before] == [each._replace(id=None) for each in after[: len(before)]]
