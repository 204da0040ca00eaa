"""Whether the project runs an agent sync or async."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from stacklint.kit.code.search import occurrences
from stacklint.snapshot import Agent, Place, Site, Snapshot
from stacklint.syntax.candidates import passed_as, stored_in
from stacklint.syntax.values import Value

Mode = Literal["sync", "async"]

RUNNERS: dict[Mode, tuple[str, ...]] = {
    "sync": ("invoke", "stream", "stream_events", "batch", "batch_as_completed"),
    "async": ("ainvoke", "astream", "astream_events", "astream_log", "abatch", "abatch_as_completed"),
}
_SAME_GRAPH = ("with_config", "with_retry", "with_types", "with_listeners", "bind")


@dataclass(frozen=True)
class Runs:
    """The evidence that an agent is run in one mode."""

    places: tuple[Place, ...]
    notes: tuple[str, ...]


def runs_of(agent: Agent, snapshot: Snapshot, mode: Mode) -> Runs | None:
    """A subagent runs the way the agents above it do."""
    lineage = [agent]
    while parent := snapshot.parent_of(lineage[-1]):
        lineage.append(parent)
    sites = list(_call_sites(lineage, snapshot, mode))
    notes = []
    if agent.invoked == mode and not sites:
        notes.append(f"the target began to run it {mode}")
    if mode == "async" and agent.served and not _runs_sync_in_a_node(lineage, snapshot):
        notes.append("`langgraph.json` lists it, and the LangGraph server runs every graph async")
    places = tuple(site.place(f"the agent is run {mode} here") for site in sites[:1])
    return Runs(places, tuple(notes)) if places or notes else None


def _runs_sync_in_a_node(lineage: list[Agent], snapshot: Snapshot) -> bool:
    """The served graph may be another one, whose node calls this agent."""
    calls = {site.node for site in _call_sites(lineage, snapshot, "sync")}
    nodes = (each.at(each.parent) for each in occurrences(snapshot, "add_node") if calls)
    return any(each.node in calls for node in nodes for each in node.dependencies(into_definitions=True))


def calls_on(agent: Agent, snapshot: Snapshot, *methods: str) -> Iterator[Value]:
    """Each `agent.invoke` or the like on this very agent, also where it is passed on and not called."""
    return _uses([agent], snapshot, methods)


def _call_sites(lineage: list[Agent], snapshot: Snapshot, mode: Mode) -> Iterator[Value]:
    return _uses(lineage, snapshot, RUNNERS[mode])


def _uses(agents: list[Agent], snapshot: Snapshot, methods: tuple[str, ...]) -> Iterator[Value]:
    for site in occurrences(snapshot, *methods):
        builds = builds_behind(site.at(site.node.value)) if isinstance(site.node, ast.Attribute) else ()
        if any(is_build_of(build, agent.place) for build in builds for agent in agents):
            yield site


def builds_behind(receiver: Value) -> Iterator[Value]:
    """The calls that may have made an object, also through `self` and through a function's callers."""
    return (
        each for each in receiver.unfolded(_same_object) if isinstance(each.node, ast.Call) and not _same_object(each)
    )


def _same_object(origin: Value) -> list[Value]:
    match origin.node:
        case ast.Call(func=ast.Attribute(value=graph, attr=method)) if method in _SAME_GRAPH:
            return [origin.at(graph)]
        case ast.Attribute():
            return stored_in(origin)
        case ast.arg(arg=name) if not origin.body.caller:
            return list(passed_as(origin.body, name))
    return []


def is_build_of(call: Value, place: Place) -> bool:
    """Whether the call is the one at `place`, through the same callers: a factory's arguments may change the stack."""
    if not place.sites or not _is_at(call, place.sites[0]):
        return False
    with_arguments = [
        (caller, site)
        for caller, site in zip(call.body.calls, place.sites[1:], strict=False)
        if isinstance(caller.node, ast.Call) and (caller.node.args or caller.node.keywords)
    ]
    return all(_is_at(caller, site) for caller, site in with_arguments)


def _is_at(call: Value, site: Site) -> bool:
    """A frame's position matches a call over several lines only by its end."""
    found = call.body.source.site_of(call.node)
    return (found.path, found.end_line, found.end_column) == (site.path, site.end_line, site.end_column)
