"""Whether running some code has added to what the user's modules hold, as appending a tool to a shared list does."""

import sys
from collections.abc import Iterator
from typing import Any

from stacklint.worker.runtime import frames

MAX_DEPTH = 4
MAX_MEMBERS = 1000


def sizes() -> dict[tuple[object, ...], int]:
    """The length of each list and text, and each count, by the way to it from a module."""
    modules = ((name, getattr(sys.modules.get(name), "__dict__", {})) for name in frames.new_modules())
    own = {name: members for name, members in modules if frames.is_user_file(members.get("__file__") or "")}
    seen: set[int] = set()
    return dict(each for name, members in own.items() for each in _sizes(members, (name,), seen))


def has_grown(before: dict[tuple[object, ...], int]) -> bool:
    return any(0 < before.get(way, 0) < size for way, size in sizes().items())


def _sizes(value: Any, way: tuple[object, ...], seen: set[int]) -> Iterator[tuple[tuple[object, ...], int]]:
    kind = type(value)
    if issubclass(kind, list | tuple | str | int):
        yield way, int.__int__(value) if issubclass(kind, int) else len(value)
    elif len(way) <= MAX_DEPTH and id(value) not in seen:
        seen.add(id(value))
        is_own = frames.definition_of(value if issubclass(kind, type) else kind) is not None
        members = value if issubclass(kind, dict) else getattr(value, "__dict__", {}) if is_own else {}
        for name, member in list(members.items())[:MAX_MEMBERS]:
            yield from () if name == "__builtins__" else _sizes(member, (*way, name), seen)
