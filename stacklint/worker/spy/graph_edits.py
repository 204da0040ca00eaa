"""Remembers where each node and edge was added to a graph, and what each `ToolNode` was given."""

import functools
from collections.abc import Callable
from typing import Any

from stacklint.snapshot import Place
from stacklint.worker import spy
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.patching import intercept_in

_PLACES, _OPTIONS = "_stacklint_places", "_stacklint_options"
"""Attributes of a builder and of a `ToolNode`, so that they go when it does."""


def install() -> None:
    for method in ("add_node", "add_edge", "add_conditional_edges"):
        intercept_in("langgraph.graph.state", f"StateGraph.{method}", functools.partial(_edit, method))
    intercept_in("langgraph.prebuilt.tool_node", "ToolNode.__init__", _note_options, optional=True)


def place_of_part(builder: Any, part: object, fallback: Place) -> Place:
    """`part` is the name of a node, an edge as the builder holds it, or a router's source and name in a list."""
    place: Place = vars(builder).get(_PLACES, {}).get(repr(part), fallback)
    return place


def options_of(tool_node: Any) -> dict[str, Any]:
    return dict(vars(tool_node).get(_OPTIONS, {}))


def _parts(builder: Any, method: str) -> set[str]:
    routers = ([source, name] for source, own in builder.branches.items() for name in own)
    by_method = {"add_node": builder.nodes, "add_edge": builder.edges | builder.waiting_edges}
    return set(map(repr, by_method.get(method, routers)))


def _edit(method: str, original: Callable[..., Any], builder: Any, /, *args: Any, **kwargs: Any) -> Any:
    callers = (frame for frame in frames.stack() if not frames.module_of(frame).startswith("langgraph.graph"))
    caller = next(callers, None)
    if spy.probing.get() or caller is None or not frames.is_user_frame(caller):
        return original(builder, *args, **kwargs)
    before, result = _parts(builder, method), original(builder, *args, **kwargs)
    place = frames.here(frames.positional_names(original) if caller is next(frames.stack()) else ())
    vars(builder).setdefault(_PLACES, {}).update(dict.fromkeys(_parts(builder, method) - before, place))
    return result


def _note_options(original: Callable[..., None], node: Any, /, *args: Any, **kwargs: Any) -> None:
    original(node, *args, **kwargs)
    vars(node)[_OPTIONS] = {name: value for name, value in kwargs.items() if value is not None}
