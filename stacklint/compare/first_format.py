"""A target as the first format of the lock would hold it. What that never held is no change."""

from msgspec.structs import replace

from stacklint.compare.lockfile import LockedAgent, LockedMiddleware, LockedTarget, Targets

_VIEWS = ("name", "stack", "part of the request", "request")


def comparable(before: Targets, after: Targets) -> Targets:
    """`after`, without what the entries of `before` could not have held."""
    is_old = bool(before) and all(entry.format == 1 for entry in before.values())
    kept = {}
    for key, new in after.items():
        if key in before:
            kept[key] = _as_first(before[key], new) if before[key].format < new.format else new
        elif not (is_old and new.agents and all(agent.assumed for agent in new.agents if not agent.route[1:])):
            kept[key] = new
    return kept


def _as_first(old: LockedTarget, new: LockedTarget) -> LockedTarget:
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
    agent = replace(agent, middleware=layers, endpoint="", model_settings={}, skills={}, memory={})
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
