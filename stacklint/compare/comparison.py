"""Compares two sets of locked targets."""

from collections.abc import Iterator
from dataclasses import replace

from stacklint.compare.access import access_changes
from stacklint.compare.agents import agent_changes
from stacklint.compare.change import Comparison, LockChange, TokenChange
from stacklint.compare.lockfile import AgentRoute, LockedAgent, LockedTarget, Targets
from stacklint.compare.moved_text import with_moves
from stacklint.compare.older_locks import comparable, with_names_of_secrets
from stacklint.compare.particulars import graph_changes, server_changes, uncompared
from stacklint.snapshot import PromptPart, Request, SentTool
from stacklint.tokens.agent_cost import request_cost
from stacklint.tokens.cost import AgentCost

Pair = tuple[LockedAgent | None, LockedAgent | None]


def compare(before: Targets, after: Targets) -> Comparison:
    changes: list[LockChange] = []
    tokens: list[TokenChange] = []
    libraries = set()
    after = comparable(before, after)
    before = {key: with_names_of_secrets(old, after.get(key, old)) for key, old in before.items()}
    keys = sorted(before | after)
    for key in keys:
        old, new = (side.get(key, LockedTarget(key)) for side in (before, after))
        pairs = paired(old, new)
        found = list(_target_changes(old, new, pairs))
        if key in before and key in after and old.partial != new.partial:
            message = "the target is no longer seen in full" if new.partial else "the target is now seen in full"
            found.insert(0, LockChange("view-changed", key, message))
        renamed = {was.route: now.route for was, now in pairs if was and now}
        found += [*access_changes(old, new, renamed, found), *_scenario_changes(old, new, found)]
        found += [*server_changes(old, new), *graph_changes(old, new)]
        changes += [replace(change, target=key) for change in with_moves(found)]
        tokens += _token_changes(key, pairs)
        if old.library and new.library and old.library != new.library:
            libraries.add((old.library, new.library))
    return Comparison(
        tuple(sorted(changes, key=lambda change: (not change.widens, bool(change.diff)))),
        tuple(tokens),
        sum(len(target.agents) for target in after.values()),
        tuple(keys),
        tuple(sorted(libraries)),
        tuple(uncompared(agent for target in after.values() for agent in target.agents)),
    )


def paired(old: LockedTarget, new: LockedTarget) -> list[Pair]:
    """Each agent with its former self: the one in its place, else one of its name elsewhere, else one just like it."""
    unpaired = {agent.route: agent for agent in old.agents}
    routes = {agent.route for agent in new.agents}
    former: dict[AgentRoute, AgentRoute] = {}
    pairs: list[Pair] = []
    for agent in new.agents:
        parent = agent.route[:-1]
        match = unpaired.get((*former.get(parent, parent), agent.route[-1]))
        if match is None:
            displaced = (other for other in unpaired.values() if other.route not in routes)
            match = next((other for other in displaced if _is_same(other, agent, former)), None)
        if match:
            former[agent.route] = unpaired.pop(match.route).route
        pairs.append((match, agent))
    return [*pairs, *((agent, None) for agent in unpaired.values())]


def _is_same(old: LockedAgent, new: LockedAgent, former: dict[AgentRoute, AgentRoute]) -> bool:
    if old.route[-1] == new.route[-1]:
        return old.route[-1] != "general-purpose"  # Every deep agent has one of its own.
    in_same_place = old.route[:-1] == former.get(new.route[:-1], new.route[:-1])
    return in_same_place and _character(old) == _character(new)


def _character(agent: LockedAgent) -> object:
    return agent.prompt, agent.description, [tool.name for tool in agent.tools]


def _target_changes(old: LockedTarget, new: LockedTarget, pairs: list[Pair]) -> Iterator[LockChange]:
    sees_less = new.partial and not old.partial
    former = {now.route: was.route for was, now in pairs if was and now}
    for was, now in pairs:
        if was and now:
            changes = [*_relocation(was, now, former), *agent_changes(was, now, tools_unseen=sees_less)]
            yield from (replace(change, route=now.route) for change in changes)
        elif now:
            yield LockChange("agent-added", now.route[-1], _arrival(now), widens=True, route=now.route)
        elif was:
            kind, verb = ("agent-unseen", "not seen this time") if sees_less else ("agent-removed", "removed")
            yield LockChange(kind, was.route[-1], f"agent {verb}: `{was.route[-1]}`", route=was.route)


def _scenario_changes(old: LockedTarget, new: LockedTarget, said: list[LockChange]) -> Iterator[LockChange]:
    for name in (name for name in new.scenarios if name in old.scenarios):
        before, after = (
            {each.route: each.without_texts() for each in (*side.agents, *side.scenarios[name])} for side in (old, new)
        )
        for route in (route for route in after if route in before):
            changes = (replace(each, route=route) for each in agent_changes(before[route], after[route]))
            own = (each for each in changes if each not in said and (old.scenarios[name] or new.scenarios[name]))
            yield from (replace(each, message=f"in the scenario {name}, {each.message}") for each in own)


def _arrival(agent: LockedAgent) -> str:
    gated = {gate.tool for gate in agent.gates}
    tools = ", ".join(f"`{tool.name}`{' (approval)' if tool.name in gated else ''}" for tool in agent.tools)
    return f"agent added: `{agent.route[-1]}`{f', with {tools}' if tools else ''}"


def _relocation(old: LockedAgent, new: LockedAgent, former: dict[AgentRoute, AgentRoute]) -> Iterator[LockChange]:
    name = new.route[-1]
    if old.route[-1] != name:
        yield LockChange("agent-renamed", name, f"agent renamed: `{old.route[-1]}` is now `{name}`")
    elif old.route[:-1] != former.get(new.route[:-1], new.route[:-1]):
        message = f"agent moved: `{' -> '.join(old.route)}` is now `{' -> '.join(new.route)}`"
        yield LockChange("agent-moved", name, message, widens=len(new.route) > 1)


def _token_changes(target: str, pairs: list[Pair]) -> Iterator[TokenChange]:
    for old, new in pairs:
        if old and new and old != new and old.seen == new.seen and "request" in new.seen:
            before, after = _cost(old, new), _cost(new, new)
            yield TokenChange(target, new.route, before.total, after.total, after.method)


def _cost(agent: LockedAgent, counted_as: LockedAgent) -> AgentCost:
    """The lock holds no counts. Both sides are counted now, for one model, so that only the request differs."""
    request = Request(
        counted_as.model,
        counted_as.api,
        (PromptPart("", agent.system_prompt),),
        tuple(
            SentTool(tool.name, "\n".join(tool.description), tool.parameters, tool.source, tool.built_in)
            for tool in agent.tools
        ),
        forces_tool=agent.forces_tool,
        response_schema=agent.response_schema,
    )
    return request_cost(request)
