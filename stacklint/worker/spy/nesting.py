"""What the nodes of a graph, or any other runnable of the user's, make use of."""

import contextlib
import inspect
from collections.abc import Callable, Iterator
from typing import Any

from stacklint.worker.runtime.frames import definition_of
from stacklint.worker.source.functions import members_of

MAX_HELPERS = 3
Named = tuple[str, Any]


def functions_of(member: Any) -> list[Any]:
    """The user's own, behind a node, a lambda or a tool."""
    held = map(members_of(member).get, ("func", "afunc", "coroutine"))
    return [function for function in held if inspect.isroutine(function) and definition_of(function)]


def values_used_by(function: Any) -> list[Named]:
    with contextlib.suppress(ValueError):  # A variable has no value yet.
        used = inspect.getclosurevars(function)
        owned = getattr(getattr(function, "__self__", None), "__dict__", {})
        return [*used.nonlocals.items(), *used.globals.items(), *owned.items()]
    return []


def parts_of(runnable: Any, is_whole: Callable[[Any], bool]) -> list[Named]:
    """A runnable's nodes and steps, their functions and all that those name. What `is_whole` is not entered."""
    found: dict[int, Named] = {}

    def enter(name: str, value: Any, helpers: int) -> None:
        if id(value) in found or helpers > MAX_HELPERS:
            return
        found[id(value)] = (name, value)
        for inner_name, inner in () if is_whole(value) else _inside(name, value):
            enter(inner_name, inner, helpers + (inspect.isroutine(value) and inspect.isroutine(inner)))

    enter("", runnable, 0)
    return list(found.values())


def _inside(name: str, value: Any) -> Iterator[Named]:
    kinds = {base.__name__ for base in type(value).__mro__}
    if inspect.isroutine(value):
        yield from values_used_by(value) if definition_of(value) else ()
    elif "CompiledStateGraph" in kinds:
        yield from ((node, spec.runnable) for node, spec in value.builder.nodes.items())
    elif "RunnableBindingBase" in kinds:
        yield name, value.bound
    elif "RunnableSequence" in kinds:
        yield from ((name, step) for step in value.steps)
    elif "ToolNode" in kinds:
        yield from value.tools_by_name.items()
    elif type(value) in (list, tuple):
        yield from ((name, item) for item in value)
    elif type(value) is dict:
        yield from ((str(key), item) for key, item in value.items())
    elif "Runnable" in kinds and "BaseTool" not in kinds:
        yield from ((name, function) for function in functions_of(value))
