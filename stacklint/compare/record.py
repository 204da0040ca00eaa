"""From a snapshot to what the lock holds of it."""

import contextlib
import hashlib
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import groupby
from pathlib import Path

from stacklint.compare.lockfile import (
    VERSION,
    Lines,
    LockedAccess,
    LockedAgent,
    LockedBackend,
    LockedGate,
    LockedMiddleware,
    LockedPart,
    LockedPermission,
    LockedServer,
    LockedTarget,
    LockedTool,
    Seen,
)
from stacklint.compare.volatile import Copy, LockMasks
from stacklint.snapshot import Agent, Backend, Middleware, SentTool, Snapshot
from stacklint.snapshot.access import outcomes_of
from stacklint.snapshot.context import Document
from stacklint.snapshot.particulars import LayerDetail, Particulars
from stacklint.wording import main_library

MAX_SKILL_FILES = 500
MAX_FILE_BYTES = 2**24


def record_target(
    snapshot: Snapshot, found_in: str, project: Path, now: datetime, version: int = VERSION, copy: Copy | None = None
) -> LockedTarget:
    """`version` is the present one or 2."""
    masks = LockMasks(snapshot, project, now, copy)
    if version == 2:  # It knew no graphs.
        scenarios = tuple(replace(each, graphs=()) for each in snapshot.scenarios)
        gaps = tuple(gap for gap in snapshot.gaps if gap.kind not in ("graph", "node"))
        snapshot = replace(snapshot, graphs=(), scenarios=scenarios, gaps=gaps)
    agents = tuple(_agent(agent, masks, bool(snapshot.assumed), version) for agent in snapshot.agents)
    usual = [each.without_texts() for each in agents]

    def built_otherwise(run: Snapshot) -> tuple[LockedAgent, ...]:
        own = (_agent(agent, masks, bool(run.assumed), version).without_texts() for agent in run.agents)
        return tuple(each for each in own if each not in usual)

    return LockedTarget(
        found_in,
        library=main_library(snapshot.versions),
        partial=bool(snapshot.gaps) or snapshot.tools_unknown,
        agents=agents,
        access=tuple(
            LockedAccess(tuple(map(masks.text, agent.route)), run.scenario, outcomes)
            for run in (snapshot, *snapshot.scenarios)
            for agent in run.agents
            if not run.untried and (outcomes := outcomes_of(run, agent))
        ),
        servers=tuple(_servers(snapshot, masks)),
        format=version,
        scenarios={run.scenario: built_otherwise(run) for run in snapshot.scenarios if version > 2},
        graphs={
            masks.text(graph.name): masks.structure(graph.particulars.structures)
            for graph in snapshot.graphs
            if graph.particulars
        },
    )


def _servers(snapshot: Snapshot, masks: LockMasks) -> Iterator[LockedServer]:
    for run in (snapshot, *snapshot.scenarios):
        for server in sorted(run.servers, key=lambda server: (server.name, server.key)):
            if run is snapshot or server not in snapshot.servers:
                tools = tuple(map(masks.json, server.tools))
                yield LockedServer(server.name, server.key, run.scenario, masks.json(server.instructions), tools)


def _agent(agent: Agent, masks: LockMasks, is_assumed: bool, version: int) -> LockedAgent:
    request, particulars = agent.request, agent.particulars or Particulars()
    if version == 2:
        older = particulars.version_2 or Particulars()
        particulars = replace(older, endpoint=particulars.endpoint, is_forced=particulars.is_forced)
    skills = {skill.path for source in agent.context.skill_sources for skill in source.skills}
    documents = sorted(agent.context.documents, key=lambda document: document.path)
    gates = {gate.tool: gate for gate in reversed(agent.safety.gates) if gate.enabled}
    return LockedAgent(
        tuple(map(masks.text, agent.route)),
        _seen(agent),
        model=masks.text(request.model if request else agent.model.label if agent.model else ""),
        api=request.api if request else None,
        description=_lines(agent.delegation.description if agent.delegation else None, masks),
        middleware=tuple(_layer(layer, particulars, masks) for layer in agent.middleware),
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
        endpoint=particulars.endpoint,
        model_settings=masks.structure(particulars.model_settings),
        skills={
            masks.text(each.path): _digest(each, masks, with_folder=True) for each in documents if each.path in skills
        },
        memory={masks.text(each.path): _digest(each, masks) for each in documents if each.path not in skills},
        assumed=is_assumed or particulars.is_forced,
        structures=masks.structure(particulars.structures),
    )


def _layer(layer: Middleware, particulars: Particulars, masks: LockMasks) -> LockedMiddleware:
    detail = particulars.layers.get(layer.name, LayerDetail())
    name, hooks = masks.text(layer.name), ", ".join(layer.events)
    arguments, reads = masks.structure(detail.arguments), masks.structure(detail.reads)
    return LockedMiddleware(name, layer.origin, hooks, arguments, detail.code, detail.stops_calls, reads)


def _digest(document: Document, masks: LockMasks, *, with_folder: bool = False) -> str:
    """A skill's scripts and references are part of it. Line ends differ between checkouts."""
    digest = hashlib.sha256(f"{masks.text(document.text)}{document.rest}".encode(errors="replace"))
    own = Path(document.on_host) if with_folder and document.on_host else None
    files = (
        {file.relative_to(own.parent).as_posix(): file for file in own.parent.rglob("*") if file != own} if own else {}
    )
    kept = [
        name for name in sorted(files) if not any(part.startswith((".", "__pycache__")) for part in name.split("/"))
    ]
    for name in kept[:MAX_SKILL_FILES]:
        with contextlib.suppress(OSError):
            if files[name].is_file() and files[name].stat().st_size <= MAX_FILE_BYTES:
                digest.update(name.encode(errors="replace") + b"\0" + files[name].read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:12]


def _seen(agent: Agent) -> Seen:
    if agent.request:
        return "part of the request" if agent.probe.obstacles else "request"
    return "stack" if agent.assembled else "name"


def _lines(text: str | None, masks: LockMasks) -> Lines:
    return tuple(masks.text(text).split("\n")) if text else ()


def _backends(backend: Backend | None, route: str, masks: LockMasks) -> Iterator[LockedBackend]:
    if backend is None:
        return
    if backend.kind != "composite":
        root = backend.root and masks.text(backend.root)
        yield LockedBackend(masks.text(route), backend.kind, backend.class_name, root, backend.virtual_mode)
    yield from _backends(backend.default, route, masks)
    for prefix, inner in sorted(backend.routes.items()):
        yield from _backends(inner, route.rstrip("/") + prefix, masks)


def _permissions(agent: Agent, masks: LockMasks) -> Iterator[LockedPermission]:
    for rule in agent.safety.permissions:
        for path in rule.paths:
            yield from (LockedPermission(rule.mode, operation, masks.text(path)) for operation in rule.operations)


def _prompt(agent: Agent, masks: LockMasks) -> Iterator[LockedPart]:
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
