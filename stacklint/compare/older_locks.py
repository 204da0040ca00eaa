"""Comparing with a lock that an earlier release wrote. What that lock could not hold is no change."""

import re
from typing import Any

import msgspec
from msgspec.structs import replace

from stacklint.compare.lockfile import LockedAgent, LockedMiddleware, LockedTarget, Targets
from stacklint.secrets import UNNAMED

_VIEWS = ("name", "stack", "part of the request", "request")
_NAME = re.compile(r"\$[A-Za-z_]\w*")


def comparable(before: Targets, after: Targets) -> Targets:
    """`after`, without what the entries of `before` could not have held. For one of version 2 it is recorded so."""
    is_old = bool(before) and all(entry.format == 1 for entry in before.values())
    kept = {}
    for key, new in after.items():
        if key in before:
            kept[key] = _as_first(before[key], new) if before[key].format == 1 < new.format else new
        elif not (is_old and new.agents and all(agent.assumed for agent in new.agents if not agent.route[1:])):
            kept[key] = new
    return kept


def _as_first(old: LockedTarget, new: LockedTarget) -> LockedTarget:
    """`new`, as the first format would hold it."""
    served = {tool.get("name") for server in new.servers for tool in server.tools}
    held = {agent.route: agent for agent in old.agents}
    agents = [_plain(agent, held.get(agent.route), served if old.partial else set()) for agent in _flat(old, new)]
    # It is marked as partial for more reasons now. That counts only where something is really missing.
    has_lost = not held.keys() <= {agent.route for agent in agents} or any(
        len(agent.tools) < len(held[agent.route].tools) for agent in agents if agent.route in held
    )
    return LockedTarget(new.found_in, new.library, old.partial or (new.partial and has_lost), tuple(agents))


def _flat(old: LockedTarget, new: LockedTarget) -> list[LockedAgent]:
    """An agent in a subagent's own graph was a root. That, like one that was not seen, changed the roots' names."""
    hosts = {agent.route for agent in new.agents if agent.seen == "name"}
    tops = [agent for agent in new.agents if not agent.route[1:] or agent.route[:-1] in hosts]
    novel = [top for top in tops if top.route[1:] or top.assumed]
    if not novel:
        return list(new.agents)
    names: dict[tuple[str, ...], str] = {}
    pairs = [(root, top) for root in old.agents if not root.route[1:] for top in tops]
    for root, top in sorted(pairs, key=lambda pair: (_likeness(*pair), pair[1] not in novel), reverse=True):
        if top.route not in names and root.route[0] not in names.values():
            names[top.route] = root.route[0]
    for top in (top for top in tops if top not in novel and top.route not in names):
        names[top.route] = top.route[0] + ("#new" if top.route[0] in names.values() else "")
    flat = []
    for agent in new.agents:
        top = max(
            (each for each in tops if agent.route[: len(each.route)] == each.route), key=lambda each: len(each.route)
        )
        if top.route in names:
            flat.append(replace(agent, route=(names[top.route], *agent.route[len(top.route) :])))
    return flat


def _likeness(old: LockedAgent, new: LockedAgent) -> int:
    stacks, tools = (
        [[each.name for each in getattr(side, part)] for side in (old, new)] for part in ("middleware", "tools")
    )
    return (old.prompt == new.prompt) + (stacks[0] == stacks[1]) + (tools[0] == tools[1]) + (old.model == new.model)


def _plain(agent: LockedAgent, old: LockedAgent | None, served: set[object]) -> LockedAgent:
    layers = tuple(LockedMiddleware(layer.name, layer.origin, layer.hooks) for layer in agent.middleware)
    agent = replace(agent, middleware=layers, endpoint="", model_settings={}, skills={}, memory={}, structures={})
    if old is None:
        return agent
    if _VIEWS.index(old.seen) < _VIEWS.index(agent.seen) and old.seen != "name":
        # Such two were never compared beyond their stacks.
        return replace(
            old,
            middleware=layers,
            backends=agent.backends,
            gates=agent.gates,
            permissions=agent.permissions,
            description=agent.description,
        )
    had = {tool.name for tool in old.tools}
    is_served = [
        tool for tool in agent.tools if any(tool.name == name or tool.name.endswith(f"_{name}") for name in served)
    ]
    return replace(agent, tools=tuple(tool for tool in agent.tools if tool.name in had or tool not in is_served))


def with_names_of_secrets(old: LockedTarget, new: LockedTarget) -> LockedTarget:
    """An older lock holds `<secret>` where a newer one holds `$NAME`."""
    if UNNAMED.encode() not in msgspec.json.encode(old):
        return old
    return msgspec.convert(_named(msgspec.to_builtins(old), msgspec.to_builtins(new)), LockedTarget)


def _named(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: _named(item, new.get(key)) for key, item in old.items()}
    if isinstance(old, list | tuple) and isinstance(new, list | tuple):
        return [*map(_named, old, new), *old[len(new) :]]
    is_unnamed = isinstance(old, str) and isinstance(new, str) and UNNAMED in old
    return new if is_unnamed and _NAME.sub(UNNAMED, new) == _NAME.sub(UNNAMED, old) else old
