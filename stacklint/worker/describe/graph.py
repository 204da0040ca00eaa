"""A graph's nodes, edges, routers and state keys. It needs LangGraph alone."""

import functools
import inspect
import itertools
import json
import typing
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

from stacklint.snapshot import Function, Place
from stacklint.snapshot.graph import END, START, Edge, Graph, Node, Router, StateKey, Wiring
from stacklint.worker.library import detect
from stacklint.worker.library.classes import is_a
from stacklint.worker.runtime.frames import definition_of
from stacklint.worker.source.functions import closure_of, members_of, syntax_of, wrappers_of
from stacklint.worker.spy import UserGraph
from stacklint.worker.spy.graph_edits import options_of, place_of_part
from stacklint.worker.spy.tree import builder_of

_ERROR_OPTIONS = ("handle_tool_errors", "wrap_tool_call", "awrap_tool_call")


def describe_graph(made: UserGraph, name: str, names_run_by: Callable[[Any], tuple[str, ...]]) -> Graph:
    graph, builder = made.graph, made.graph.builder
    at = functools.partial(place_of_part, builder, fallback=made.place)
    edges = [Edge((edge[0],), edge[1], at(edge)) for edge in sorted(builder.edges)]
    edges += [Edge(tuple(edge[0]), edge[1], at(edge)) for edge in sorted(builder.waiting_edges)]
    # The builder may have been changed since it was compiled.
    every = tuple(name for name in builder.nodes if name in graph.nodes)
    edges = [edge for edge in edges if {*edge.sources, edge.target} <= {START, END, *every}]
    return Graph(
        name,
        made.place,
        tuple(
            _node(each, spec, builder, at(each), names_run_by(spec.runnable))
            for each, spec in builder.nodes.items()
            if each in every
        ),
        tuple(edges),
        tuple(
            _router(source, branch, builder, at([source, each]))
            for source, own in builder.branches.items()
            for each, branch in own.items()
            if source in (START, *every) and set(builder.nodes).intersection((branch.ends or {}).values()) <= {*every}
        ),
        tuple(_keys(builder)),
        _keys_of(builder, builder.input_schema),
        _keys_of(builder, builder.output_schema),
        definition_of(builder.state_schema),
        getattr(builder.context_schema, "__name__", ""),
        every if graph.interrupt_before_nodes == "*" else tuple(graph.interrupt_before_nodes),
        every if graph.interrupt_after_nodes == "*" else tuple(graph.interrupt_after_nodes),
        takes_any_key=detect.whole_state_channel() in builder.channels,
        is_prebuilt=made.is_prebuilt,
    )


def _work_of(runnable: Any, names: Collection[str]) -> tuple[Any, Wiring]:
    """What does the work of a node or of a router, past partials, bound methods and objects that can be called."""
    members = members_of(runnable)  # A runnable with fallbacks computes its other attributes.
    members = members_of(members["bound"]) if "bound" in members else members  # As after `with_retry`.
    work = members.get("func") or members.get("afunc")
    given: dict[str, Any] = {}
    filled = 0
    while isinstance(work, functools.partial):
        given, filled = work.keywords | given, filled + len(work.args)
        work = work.func
    if work is None:
        return None, Wiring()
    if not inspect.isroutine(work) and not inspect.isclass(work):
        work = work.__call__
    *wrappers, function = wrappers_of(getattr(work, "__func__", work))
    if not _written(function):
        return function, Wiring()
    if inspect.ismethod(work):
        given |= {f"self.{name}": value for name, value in members_of(work.__self__).items()}
    parameters = function.__code__.co_varnames[inspect.ismethod(work) + filled : function.__code__.co_argcount]
    # Only names are kept, so that no secret gets into the snapshot.
    values = (closure_of(function) | given).items()
    return function, Wiring(
        next(iter(parameters), ""),
        {name: value for name, value in values if type(value) is str and value in names},
        tuple(filter(None, map(_written, wrappers))),
        inspect.ismethod(work) and _is_overridden(work),
    )


def _is_overridden(method: Any) -> bool:
    lineage = type(method.__self__).__mro__
    heirs = list(itertools.takewhile(lambda kind: method.__func__ not in vars(kind).values(), lineage))
    own = {name for kind in heirs for name, member in vars(kind).items() if inspect.isfunction(member)} - {"__init__"}
    return any(name in vars(base) for base in lineage[len(heirs) : -1] for name in own)


def _names_in(builder: Any) -> set[str]:
    return {END, *builder.nodes, *builder.channels}


def tool_node_in(runnable: Any) -> Any:
    """The `ToolNode` that a node is, also behind `with_config`, `with_retry` or `with_fallbacks`. Else None."""
    while runnable is not None and not is_a(runnable, "ToolNode"):
        runnable = members_of(runnable).get("bound") or members_of(runnable).get("runnable")
    return runnable


def error_handler_of(spec: Any) -> str | None:
    """The node that runs when this one fails. Older releases have none."""
    return members_of(spec).get("error_handler_node")


def _written(function: Any) -> Function | None:
    place = definition_of(function) if inspect.isfunction(function) else None
    if place and function.__code__.co_name == "<lambda>" and (syntax := syntax_of(function.__code__)):
        place = replace(place, sites=(replace(place.sites[0], column=syntax.col_offset),))
    return Function(function.__code__.co_name, place, inspect.iscoroutinefunction(function)) if place else None


def _dotted(function: Any) -> str:
    module = str(getattr(function, "__module__", "")).lstrip("_")
    return f"{module}.{getattr(function, '__name__', type(function).__name__)}"


def _node(name: str, spec: Any, builder: Any, place: Place, runs: tuple[str, ...]) -> Node:
    runnable, inner = spec.runnable, builder_of(spec.runnable)
    is_tools = (tool_node := tool_node_in(runnable)) is not None
    function, wiring = (None, Wiring()) if is_tools or inner else _work_of(runnable, _names_in(builder))
    return Node(
        name,
        place,
        "tools" if is_tools else "graph" if inner else "function" if function else "other",
        _written(function),
        runs,
        _keys_of(inner, inner.input_schema) if inner else _keys_of(builder, spec.input_schema),
        _keys_of(inner, inner.output_schema) if inner else (),
        tuple(spec.ends or ()),
        is_deferred=spec.defer,
        is_cached=spec.cache_policy is not None,
        options=(*options_of(tool_node), *(["wrapped"] if tool_node is not runnable else [])) if is_tools else (),
        wiring=wiring,
        handles_errors=f"__error_handler__{name}" in builder.nodes or (is_tools and _decides_on_errors(runnable)),
    )


def _decides_on_errors(tool_node: Any) -> bool:
    if definition_of(type(tool_node)) or not options_of(tool_node).keys().isdisjoint(_ERROR_OPTIONS):
        return True
    # The first releases caught every error by default.
    return getattr(inspect.signature(type(tool_node)).parameters.get("handle_tool_errors"), "default", True) is True


def _router(source: str, branch: Any, builder: Any, place: Place) -> Router:
    function, wiring = _work_of(branch.path, _names_in(builder))
    targets = branch.ends and {
        json.dumps(_plain(result), default=str): str(_plain(target)) for result, target in branch.ends.items()
    }
    written = _written(function)
    returned = _return_type(function) if written else None
    members = typing.get_args(returned) if typing.get_origin(returned) is typing.Literal else ()
    return Router(
        source,
        place,
        _dotted(function),
        written,
        targets or None,
        wiring,
        tuple(each for each in map(_plain, members) if isinstance(each, str)),
        gives_list=(typing.get_origin(returned) or returned) in (list, Sequence),
        has_own_schema=branch.input_schema is not None,
    )


def _return_type(function: Any) -> Any:
    try:
        return typing.get_type_hints(function).get("return")
    except (NameError, TypeError):  # A name that is imported only for type checkers.
        return None


def _plain(name: Any) -> Any:
    """A member of an enum stands for its value."""
    return getattr(name, "value", name)


def _keys_of(builder: Any, schema: Any) -> tuple[str, ...]:
    return tuple(builder.schemas.get(schema, ()))


def _keys(builder: Any) -> Iterator[StateKey]:
    for name, channel in builder.channels.items():
        if is_a(channel, "BinaryOperatorAggregate"):
            reducer = inspect.unwrap(channel.operator)
            is_stock = getattr(reducer, "__module__", "") == "langgraph.graph.message"
            yield StateKey(name, "add_messages" if is_stock else _dotted(reducer), _written(reducer))
        else:
            yield StateKey(name, "" if is_a(channel, "LastValue") else type(channel).__name__)
