"""Whether the project runs an agent sync or async."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from stacklint.kit.code.search import occurrences
from stacklint.snapshot import Agent, Place, Site, Snapshot
from stacklint.syntax.candidates import passed_as, stored_in
from stacklint.syntax.scopes import AnyFunction, assigned_value, last_name
from stacklint.syntax.steps import arguments_of, class_around, function_behind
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
    return (site for site in _uses(lineage, snapshot, RUNNERS[mode]) if not _only_mirrors(site, mode))


def _only_mirrors(site: Value, mode: Mode) -> bool:
    """A wrapper that offers the agent's own methods for both modes does not tell which its callers use."""
    owner, other = class_around(site), RUNNERS["async" if mode == "sync" else "sync"]
    is_forwarded = getattr(site.body.node, "name", "") == last_name(site.node)
    return is_forwarded and owner is not None and any(getattr(each, "name", "") in other for each in owner.body)


def _uses(agents: list[Agent], snapshot: Snapshot, methods: tuple[str, ...]) -> Iterator[Value]:
    for site in occurrences(snapshot, *methods):
        builds = builds_behind(site.at(site.node.value)) if isinstance(site.node, ast.Attribute) else ()
        if any(is_build_of(build, agent.place) for build in builds for agent in agents):
            yield site


def builds_behind(receiver: Value) -> Iterator[Value]:
    """The calls that may have made an object, also through `self` and through a function's callers."""
    return (
        each for each in receiver.unfolded(same_object) if isinstance(each.node, ast.Call) and not same_object(each)
    )


def same_object(origin: Value) -> list[Value]:
    """One more step towards where an agent was made, from where the usual trace ends."""
    match origin.node:
        case ast.Call(func=ast.Attribute(value=graph, attr=method)) if method in _SAME_GRAPH:
            return [origin.at(graph)]
        case ast.Attribute():
            return stored_in(origin) or _in_app_state(origin) or _of_instance(origin)
        case ast.arg(arg=name) if not origin.body.caller:
            return [*passed_as(origin.body, name), *_given_to_the_class(origin), *_from_dependency(origin)]
    return []


def _in_app_state(attribute: Value) -> list[Value]:
    """A route reads `request.app.state.agent`, which any file may have set as `app.state.agent`."""
    name = last_name(attribute.node)
    if not ast.unparse(attribute.node).endswith(f"app.state.{name}"):
        return []
    targets = (each for each in attribute.body.project.spelled(name) if isinstance(each.node, ast.Attribute))
    stores = (each for each in targets if ast.unparse(each.node).endswith(f".state.{name}"))
    return [each.at(value) for each in stores if (value := assigned_value(each.source, each.node))]


def _of_instance(attribute: Value) -> list[Value]:
    """`service.agent`, where `service` is made by a class of the user's that sets `self.agent`."""
    assert isinstance(attribute.node, ast.Attribute)
    makers = (each for each in attribute.at(attribute.node.value).origins() if isinstance(each.node, ast.Call))
    classes = {each.node for maker in makers for each in maker.at(getattr(maker.node, "func", maker.node)).origins()}
    members = attribute.body.project.spelled(attribute.node.attr) if classes else []
    own = (each for each in members if isinstance(each.node, ast.Attribute) and class_around(each) in classes)
    return next((stored_in(each) for each in own if ast.unparse(each.node) == f"self.{attribute.node.attr}"), [])


def _given_to_the_class(parameter: Value) -> list[Value]:
    """What each call of a class gives to a parameter of its `__init__`."""
    function, owner = parameter.body, class_around(parameter)
    if owner is None or getattr(function.node, "name", "") != "__init__":
        return []
    names = (each for each in function.project.spelled(owner.name) if each.is_called)
    calls = (each.at(each.parent) for each in names if any(origin.node is owner for origin in each.origins()))
    passed = (arguments_of(function, call, 1).get(getattr(parameter.node, "arg", "")) for call in calls)
    return list(filter(None, passed))


def _from_dependency(parameter: Value) -> list[Value]:
    """What the function returns that FastAPI's `Depends` names in a parameter's default or annotation."""
    function = parameter.body
    if not isinstance(function.node, AnyFunction) or "Depends" not in parameter.source.text:
        return []
    default = arguments_of(function, None, 0).get(getattr(parameter.node, "arg", ""))
    annotation = getattr(parameter.node, "annotation", None)
    written = [default, annotation and function.project.value_of(function.source, annotation)]
    origins = (origin for each in written if each for origin in each.origins() if isinstance(origin.node, ast.expr))
    calls = (origin.at(node) for origin in origins for node in ast.walk(origin.node) if last_name(node) == "Depends")
    providers = (function_behind(named)[0] for call in calls if (named := call.argument("dependency", 0)))
    return [value for provider in providers if provider for value in provider.returned]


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
