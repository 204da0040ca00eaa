"""Differences between two texts, and between two orders."""

import bisect
import difflib
import json
from collections.abc import Hashable, Sequence
from typing import Any, TypeVar

CONTEXT_LINES = 2

Item = TypeVar("Item", bound=Hashable)


def line_diff(before: Sequence[str], after: Sequence[str]) -> tuple[str, ...]:
    """A unified diff without its two file names."""
    return tuple(difflib.unified_diff(before, after, lineterm="", n=CONTEXT_LINES))[2:]


def schema_diff(before: dict[str, Any] | None, after: dict[str, Any] | None) -> tuple[str, ...]:
    """The order of the keys counts, as it does for the model."""
    old, new = (
        json.dumps(schema, indent=2, ensure_ascii=False).split("\n") if schema else [] for schema in (before, after)
    )
    return line_diff(old, new)


def moved(before: Sequence[Item], after: Sequence[Item]) -> list[Item]:
    """The fewest items whose moving explains the new order of those that both have."""
    position = {item: index for index, item in enumerate(dict.fromkeys(before))}
    common = [item for item in dict.fromkeys(after) if item in position]
    # Those that stay are a longest run whose old positions rise. `ends[n]` ends the best such run of n + 1 items.
    ends: list[Item] = []
    previous: dict[Item, Item] = {}
    for item in common:
        length = bisect.bisect(ends, position[item], key=position.__getitem__)
        if length:
            previous[item] = ends[length - 1]
        ends[length : length + 1] = [item]
    staying = ends[-1:]
    while staying and staying[-1] in previous:
        staying.append(previous[staying[-1]])
    return sorted(set(common) - set(staying), key=common.index)
