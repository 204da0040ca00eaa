"""From a snapshot to what the lock holds of it."""

from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from pathlib import Path

from stacklint.compare.lockfile import (
    Lines,
    LockedAgent,
    LockedBackend,
    LockedGate,
    LockedMiddleware,
    LockedPart,
    LockedPermission,
    LockedTarget,
    LockedTool,
    Seen,
)
from stacklint.compare.volatile import Masks
from stacklint.snapshot import Agent, Backend, SentTool, Snapshot


def record_target(snapshot: Snapshot, found_in: str, project: Path, now: datetime) -> LockedTarget:
    masks = Masks(snapshot, project, now)
    libraries = (
        f"{name} {snapshot.versions[name]}" for name in ("deepagents", "langchain") if name in snapshot.versions
    )
    return LockedTarget(
        found_in,
        library=next(libraries, ""),
        partial=bool(snapshot.gaps) or snapshot.tools_unknown,
        agents=tuple(_agent(agent, masks) for agent in snapshot.agents),
    )


def _agent(agent: Agent, masks: Masks) -> LockedAgent:
    request = agent.request
    gates = {gate.tool: gate for gate in reversed(agent.safety.gates) if gate.enabled}
    return LockedAgent(
        tuple(map(masks.text, agent.route)),
        _seen(agent),
        model=masks.text(request.model if request else agent.model.label if agent.model else ""),
        api=request.api if request else None,
        description=_lines(agent.delegation.description if agent.delegation else None, masks),
        middleware=tuple(
            LockedMiddleware(masks.text(layer.name), layer.origin, ", ".join(layer.events))
            for layer in agent.middleware
        ),
        backends=tuple(_backends(agent.backend, "/", masks)),
        gates=tuple(
            LockedGate(tool, tuple(sorted(gates[tool].decisions)), gates[tool].conditional) for tool in sorted(gates)
        ),
        permissions=tuple(dict.fromkeys(_permissions(agent, masks))),
        prompt=tuple(_prompt(agent, masks)),
        tools=tuple(
            LockedTool(
                tool.name, tool.source, _lines(tool.description, masks), masks.json(tool.parameters), tool.built_in
            )
            for tool in _tools(agent)
        ),
        forces_tool=bool(request and request.forces_tool),
        response_schema=masks.json(request.response_schema) if request else None,
    )


def _seen(agent: Agent) -> Seen:
    if agent.request:
        return "part of the request" if agent.probe.obstacles else "request"
    return "stack" if agent.assembled else "name"


def _lines(text: str | None, masks: Masks) -> Lines:
    return tuple(masks.text(text).split("\n")) if text else ()


def _backends(backend: Backend | None, route: str, masks: Masks) -> Iterator[LockedBackend]:
    if backend is None:
        return
    if backend.kind != "composite":
        root = backend.root and masks.text(backend.root)
        yield LockedBackend(masks.text(route), backend.kind, backend.class_name, root, backend.virtual_mode)
    yield from _backends(backend.default, route, masks)
    for prefix, inner in sorted(backend.routes.items()):
        yield from _backends(inner, route.rstrip("/") + prefix, masks)


def _permissions(agent: Agent, masks: Masks) -> Iterator[LockedPermission]:
    for rule in agent.safety.permissions:
        for path in rule.paths:
            yield from (LockedPermission(rule.mode, operation, masks.text(path)) for operation in rule.operations)


def _prompt(agent: Agent, masks: Masks) -> Iterator[LockedPart]:
    if agent.request:
        for source, parts in groupby(agent.request.prompt, lambda part: part.source):
            yield LockedPart(source, _lines("".join(part.text for part in parts), masks))
    elif agent.system_prompt:
        yield LockedPart("as assembled", _lines(agent.system_prompt, masks))


def _tools(agent: Agent) -> tuple[SentTool, ...]:
    if agent.request:
        return agent.request.tools
    offered = (agent.tools[name] for name in agent.offered_tools)
    return tuple(SentTool(tool.name, tool.description, source=tool.source) for tool in offered)
