"""Arranges the recorded calls into trees of live agents."""

import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from stacklint.snapshot import Fact, Place
from stacklint.snapshot.agent import AgentKind
from stacklint.worker import spy
from stacklint.worker.library import names
from stacklint.worker.library.classes import is_a, is_configurable_model, library_base
from stacklint.worker.library.unknowns import reading
from stacklint.worker.spy.creations import place_of
from stacklint.worker.spy.nesting import parts_of
from stacklint.worker.spy.profiles import Resolved

GENERAL_PURPOSE = "general-purpose"
_AUTOMATIC, _WRITTEN = "automatic spec", "spec as written"
"""Keys that we add to the specs which an older `SubAgentMiddleware` completes by itself."""


@dataclass(eq=False)
class LiveAgent:
    name: str
    kind: AgentKind
    place: Place
    declared: Mapping[str, Any]
    """The user's arguments, or the subagent's spec."""
    call: spy.ConstructorCall
    build: spy.Build | None = None
    deep: spy.DeepCall | None = None
    """The `create_deep_agent` call that assembled it."""
    resolved: Resolved | None = None
    parent: "LiveAgent | None" = None
    spec: Mapping[str, Any] | None = None
    spec_place: Place | None = None
    automatic: bool = False
    children: list["LiveAgent"] = field(default_factory=list)
    parts: list[Any] = field(default_factory=list)
    """For a runnable that is no agent: all that its nodes and their functions name."""

    def holds(self, class_name: str) -> bool:
        return any(is_a(part, class_name) for part in self.parts)

    @property
    def route(self) -> tuple[str, ...]:
        return (*self.parent.route, self.name) if self.parent else (self.name,)

    @property
    def root(self) -> "LiveAgent":
        return self.parent.root if self.parent else self

    @property
    def graph(self) -> Any:
        return self.build.graph if self.build else None

    @property
    def model(self) -> Any:
        return concrete(self.build.model) if self.build else self.resolved.model if self.resolved else None

    @property
    def middleware(self) -> list[Any]:
        return as_list(self.build.arguments.get("middleware")) if self.build else []

    def layers_of(self, class_name: str) -> list[Any]:
        return [layer for layer in self.middleware if is_a(layer, class_name)]

    def declaring(self, argument: str) -> "LiveAgent":
        """The agent whose argument this one uses: itself, or the parent that it inherits from."""
        inherits = self.kind == "declarative" and argument not in self.declared and self.parent
        return self.parent if inherits and self.parent else self

    def argument(self, name: str) -> Place:
        return self.declaring(name).place.argument(name)

    def walk(self) -> Iterator["LiveAgent"]:
        yield self
        for child in self.children:
            yield from child.walk()


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | set | frozenset) else []


def concrete(model: Any) -> Any:
    """A configurable model builds another at each use, even to read an attribute. None if it has no default."""
    if not is_configurable_model(model):
        return model
    make_default = names.DEFAULT_MODEL.of(model)
    try:
        return make_default()
    except Exception:
        return None


def builder_of(runnable: Any) -> Any:
    """What all `with_config` copies of one graph share."""
    members = getattr(
        runnable, "__dict__", {}
    )  # A runnable with fallbacks computes its other attributes, and may fail.
    return getattr(members.get("bound", runnable), "builder", None) if "fallbacks" not in members else None


class Forest:
    def __init__(self) -> None:
        self._by_builder = {id(build.graph.builder): build for build in spy.builds if build.graph is not None}
        # deepagents 0.7 builds each subagent twice. The later build wins here, as it does there.
        self._by_spec = {_spec_key(build.arguments): build for build in spy.builds if build.internal}
        self._by_own_spec: dict[object, spy.Build] = {}
        self._adopted: set[spy.ConstructorCall] = set()
        self._growing: list[spy.ConstructorCall] = []
        self._kept: list[Any] = []  # So that no `id` in a key of `_by_spec` is reused.

    def build_of(self, runnable: Any) -> spy.Build | None:
        return self._by_builder.get(id(builder_of(runnable)))

    def roots(self, namespace: Mapping[str, Any]) -> list[LiveAgent]:
        calls: list[spy.ConstructorCall] = [*spy.deep_calls, *(build for build in spy.builds if not build.deep)]
        grown = [self._grow(call) for call in calls if not (isinstance(call, spy.Build) and call.internal)]
        roots = sorted((root for root in grown if root.call not in self._adopted), key=lambda root: root.call.order)
        variables = {self.build_of(value): name for name, value in namespace.items() if is_a(value, "Pregel")}
        for root in roots:
            variable = variables.get(root.build) if len(roots) > 1 and root.build else None
            root.name = str(root.declared.get("name") or variable or "main")
        _make_unique(roots)
        return roots

    def alone(self, build: spy.Build) -> LiveAgent:
        """One agent as a root, though it may be another's subagent."""
        agent = self._grow(build.deep or build)
        agent.name = str(agent.declared.get("name") or "main")
        return agent

    def _grow(self, call: spy.ConstructorCall) -> LiveAgent:
        if isinstance(call, spy.DeepCall):
            resolved = call.lookups[0] if call.lookups else None
            agent = LiveAgent("", "deep", call.place, call.arguments, call, call.build, call, resolved)
        else:
            assert isinstance(call, spy.Build)
            agent = LiveAgent("", "plain", call.place, call.arguments, call, call)
        self._growing.append(call)
        self._add_children(agent)
        self._growing.pop()
        return agent

    def _add_children(self, agent: LiveAgent) -> None:
        declared = [spec for spec in as_list(agent.declared.get("subagents")) if isinstance(spec, Mapping)]
        if agent.kind != "deep":
            declared = []
        listed = agent.place.argument("subagents")
        layers = [layer for layer in agent.middleware if library_base(layer, "SubAgentMiddleware")]
        own_layers = [
            layer for layer in layers if any(layer is own for own in as_list(agent.declared.get("middleware")))
        ]
        default_layers = [layer for layer in layers if layer not in own_layers]
        processed = [spec for layer in default_layers for spec in self._specs_of(layer, agent)]
        lookups = iter(agent.deep.lookups[1:] if agent.deep else ())

        if processed and sum("graph_id" not in spec for spec in declared) < len(processed):
            automatic = self._add_child(agent, {"name": GENERAL_PURPOSE}, processed.pop(0), agent.place)
            automatic.automatic, automatic.declared, automatic.resolved = True, {}, agent.resolved
        for index, spec in enumerate(declared):
            is_inline = "graph_id" not in spec
            resolved = next(lookups, None) if is_inline and "runnable" not in spec else None
            if is_inline and own_layers and not default_layers:
                continue  # A replacement has dropped it.
            place = listed.item(index, str(spec.get("name")))
            child = self._add_child(agent, spec, processed.pop(0) if is_inline and processed else spec, place)
            child.resolved = child.resolved or resolved
        for layer in own_layers:
            own = place_of(layer, agent.place).argument("subagents")
            specs = self._specs_of(layer, agent)
            if specs and specs[0].get(_AUTOMATIC):
                automatic = self._add_child(
                    agent, {"name": GENERAL_PURPOSE}, specs.pop(0), place_of(layer, agent.place)
                )
                automatic.automatic, automatic.declared, automatic.deep = True, {}, None
            for index, spec in enumerate(specs):
                written = spec.get(_WRITTEN, spec)
                child = self._add_child(agent, written, spec, own.item(index, str(spec.get("name"))))
                child.deep = child.deep if child.kind == "deep" else None
        _make_unique(agent.children)

    def _specs_of(self, layer: Any, agent: LiveAgent) -> list[Mapping[str, Any]]:
        with reading(agent, Fact.SUBAGENTS):
            setup = spy.task_setup_of(layer)
            if setup is None:
                raise LookupError("the middleware's constructor was not seen")
            specs = list(setup.arguments.get("subagents") or ())
            # Two agents may be given specs that differ only in what the key leaves out.
            during = range(agent.call.order, agent.build.order if agent.build else 0)
            own = (each for each in spy.builds if each.internal and (each in setup.builds or each.order in during))
            self._by_own_spec |= {(agent.call, _spec_key(build.arguments)): build for build in own}
            is_older = "default_model" in setup.arguments and setup.arguments.get("backend") is None
            return self._completed(specs, setup) if is_older else specs
        return []

    def _completed(self, specs: list[Any], setup: spy.TaskSetup) -> list[Mapping[str, Any]]:
        """Given a `default_model`, the middleware adds a subagent of its own, and builds them all in order."""
        description = vars(sys.modules["deepagents.middleware.subagents"])["DEFAULT_GENERAL_PURPOSE_DESCRIPTION"]
        automatic = {"name": GENERAL_PURPOSE, "description": description, _AUTOMATIC: True}
        own = [automatic] if setup.arguments.get("general_purpose_agent", True) else []
        completed: list[Mapping[str, Any]] = [{**spec, _WRITTEN: spec, "tools": []} for spec in (*own, *specs)]
        declarative = (spec for spec in completed if "runnable" not in spec)
        self._kept += completed
        self._by_spec |= {_spec_key(spec): build for spec, build in zip(declarative, setup.builds, strict=True)}
        return completed

    def _add_child(self, parent: LiveAgent, spec: Mapping[str, Any], processed: Any, place: Place) -> LiveAgent:
        if "runnable" in spec and (build := self.build_of(spec["runnable"])):
            child = self._grow(build.deep or build)
            self._adopted.add(child.call)
        elif "runnable" in spec or "graph_id" in spec:
            child = LiveAgent("", "opaque" if "runnable" in spec else "remote", place, spec, parent.call)
            self._add_hosted(child, spec.get("runnable"))
        else:
            key = _spec_key(processed)
            build = self._by_own_spec.get((parent.call, key)) or self._by_spec.get(key)
            child = LiveAgent("", "declarative", place, spec, parent.call, build)
            child.deep = parent.deep
            self._add_children(child)
        child.name, child.parent, child.spec_place = str(spec.get("name")), parent, place
        child.spec = {**spec, "description": processed.get("description")} if "description" in processed else spec
        parent.children.append(child)
        return child

    def _add_hosted(self, host: LiveAgent, runnable: Any) -> None:
        """The agents that a subagent's own graph, or function, runs."""

        def build_of(part: Any) -> spy.Build | None:
            return self.build_of(part) if is_a(part, "Pregel") else None

        for name, part in parts_of(runnable, lambda part: build_of(part) is not None):
            host.parts.append(part)
            call = (build := build_of(part)) and (build.deep or build)
            if call and call not in (*self._growing, *(each.call for each in host.children)):
                child = self._grow(call)
                child.name, child.parent = str(child.declared.get("name") or name or "agent"), host
                host.children.append(child)
                self._adopted.add(call)
        _make_unique(host.children)


def _spec_key(arguments: Mapping[str, Any]) -> tuple[str, int, str]:
    return str(arguments.get("name")), id(arguments.get("tools")), str(arguments.get("system_prompt") or "")


def _make_unique(agents: list[LiveAgent]) -> None:
    seen: Counter[str] = Counter()
    for agent in agents:
        seen[agent.name] += 1
        if seen[agent.name] > 1:
            agent.name += f"#{seen[agent.name]}"
