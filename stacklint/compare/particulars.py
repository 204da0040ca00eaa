"""Changes to settings, to the user's own hooks, to skills and memory, and to what MCP servers list."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from stacklint.compare.change import LockChange
from stacklint.compare.lockfile import LockedAgent, LockedMiddleware, LockedServer, LockedTarget
from stacklint.compare.sequences import line_diff, schema_diff
from stacklint.compare.structures import aligned, hidden_in, value_changes
from stacklint.secrets import UNNAMED
from stacklint.wording import abridged

MAX_OWNERS = 3
_ABOUT_CONTEXT = re.compile(r"Summariz|ContextEditing|Retry|ToolSelector")
"""The middleware whose limits hold nothing back."""
_CREDENTIAL = re.compile(rf"\$\w+|{UNNAMED}")
_COMES_WITH_MODEL = ("max_tokens", "max_retries", "use_responses_api", "stream_usage", "output_version")
_OWNERS = {
    "agent": "the agent",
    "tool": "the tool `{}`",
    "gate": "the approval of `{}`",
    "backend": "the backend under `{}`",
    "routes": "the composite backend under `{}`",
    "graph": "the graph",
    "node": "the node `{}`",
    "router": "the router after `{}`",
}


def setting_changes(old: LockedAgent, new: LockedAgent) -> Iterator[LockChange]:
    told = set(_COMES_WITH_MODEL if old.model != new.model else ())
    if old.endpoint and new.endpoint and old.endpoint != new.endpoint:
        yield LockChange("endpoint-changed", new.endpoint, f"requests now go to `{new.endpoint}`; was `{old.endpoint}`")
        told |= {"base_url", "stream_usage"}  # OpenAI's client sets the second by the first.
    for key in _differing(old.model_settings, new.model_settings):
        was, now = old.model_settings.get(key), new.model_settings.get(key)
        is_unset_here = None in (was, now) and _CREDENTIAL.fullmatch(str(was or now)) and key.endswith("key")
        if key not in told and not is_unset_here:
            changes = value_changes("model-setting-changed", key, "the model", {key: was}, {key: now})
            # A model's own limits, such as `max_tokens`, hold no tool back.
            yield from (replace(each, widens=each.widens and not isinstance(was, int | float)) for each in changes)
    for kind, before, after in (("skill", old.skills, new.skills), ("memory", old.memory, new.memory)):
        for path in _differing(before, after):
            verb = "added" if path not in before else "removed" if path not in after else "changed"
            yield LockChange(f"{kind}-{verb}", path, f"{kind} {verb}: `{path}`")


def layer_changes(old: LockedMiddleware, new: LockedMiddleware, *, is_prompt_told: bool) -> Iterator[LockChange]:
    name, reads = new.name, aligned(old.reads, new.reads, is_same_code=old.code == new.code)
    # Other code reads other values. What it no longer reads, or reads at last, is part of that change.
    shared = [key for key in reads | new.reads if old.code == new.code or (key in reads and key in new.reads)]
    was = old.arguments | {key: reads.get(key) for key in shared}
    now = new.arguments | {key: new.reads.get(key) for key in shared}
    was |= {"system_prompt": now.get("system_prompt")} if is_prompt_told else {}
    for change in value_changes("middleware-argument-changed", name, f"`{name}`", was, now):
        yield replace(change, widens=change.widens and not _ABOUT_CONTEXT.search(name))
    if old.code != new.code:
        is_gutted = old.stops_calls and not new.stops_calls
        message = f"the code of `{name}` changed{', and it no longer stops anything' if is_gutted else ''}"
        yield LockChange("hook-changed", name, message, widens=is_gutted)


def structure_changes(old: LockedAgent, new: LockedAgent) -> Iterator[LockChange]:
    """Leaves out the tools, gates and backends that have come or gone, which is a change of its own."""
    for subject in _differing(old.structures, new.structures):
        kind, _, name = subject.partition(" ")
        was, now = old.structures.get(subject, {}), new.structures.get(subject, {})
        if _holder(old, kind, name) != _holder(new, kind, name):
            continue
        if kind == "tool" and " " in name and not (was and now):  # One of several hosted tools of one type.
            message = f"hosted tool {'added' if now else 'removed'}: `{name}`"
            yield LockChange("tool-added" if now else "tool-removed", name, message, widens=bool(now))
            continue
        owner, kind = _owner(subject), kind.replace("routes", "backend")
        yield from value_changes(f"{kind}-setting-changed", name or new.route[-1], owner, was, now)


def graph_changes(old: LockedTarget, new: LockedTarget) -> Iterator[LockChange]:
    before = dict(old.graphs)
    gone, come = ([name for name in one.graphs if name not in other.graphs] for one, other in ((old, new), (new, old)))
    if len(gone) == len(come) == 1:
        before[come[0]] = before.pop(gone[0])
        yield LockChange("graph-changed", come[0], f"the graph was `{gone[0]}`", route=(come[0],))
    for name in _differing(before, new.graphs):
        if name in before and name in new.graphs:
            yield from (replace(each, route=(name,)) for each in _part_changes(name, before[name], new.graphs[name]))
        else:
            verb, widens = ("removed", False) if name in before else ("added", _runs_tools(*new.graphs[name].values()))
            yield LockChange(f"graph-{verb}", name, f"graph {verb}: `{name}`", widens, route=(name,))


def _part_changes(graph: str, old: dict[str, Any], new: dict[str, Any]) -> Iterator[LockChange]:
    for part in _differing(old, new):
        if part in old and part in new:
            yield from value_changes("graph-changed", graph, _owner(part), old[part], new[part])
        elif part in new:
            yield LockChange("graph-changed", graph, f"{_owner(part)} is new", _runs_tools(new[part]))
        else:
            yield LockChange("graph-changed", graph, f"{_owner(part)} is gone", bool(old[part].get("calls_interrupt")))


def _runs_tools(*parts: dict[str, Any]) -> bool:
    return any(part.get("tools") for part in parts)


def _holder(agent: LockedAgent, kind: str, name: str) -> object:
    if kind == "tool":
        return any(tool.name == name.partition(" ")[0] for tool in agent.tools)
    if kind == "gate":
        return [gate.conditional for gate in agent.gates if gate.tool == name]
    return [backend.name for backend in agent.backends if backend.route == name and kind == "backend"]


def _owner(subject: str) -> str:
    kind, _, name = subject.partition(" ")
    return _OWNERS.get(kind, "`{}`").format(name)


def uncompared(agents: Iterable[LockedAgent]) -> Iterator[str]:
    """Each value in which a change would not show. One that many hooks reach, each by its own path, is named once."""
    places: dict[tuple[str, str], dict[str, str]] = {}
    for agent in agents:
        parts = {"the model": agent.model_settings} | {_owner(key): each for key, each in agent.structures.items()}
        parts |= {f"`{layer.name}`": layer.arguments | layer.reads for layer in agent.middleware}
        for owner, structure in parts.items():
            for path, why in hidden_in(structure):
                places.setdefault((path.rpartition(".")[2], why), {}).setdefault(owner, path)
    for (_, why), paths in places.items():
        owners = sorted(paths, key=lambda owner: len(paths[owner]))
        yield f"`{paths[owners[0]]}` of {', '.join(abridged(owners, MAX_OWNERS))} ({why})"


def _differing(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    return [key for key in old | new if old.get(key) != new.get(key)]


def server_changes(old: LockedTarget, new: LockedTarget) -> Iterator[LockChange]:
    before, after = ({(each.key, each.scenario): each for each in side.servers} for side in (old, new))
    for key, scenario in before | after:
        was, now = (side.get((key, scenario)) or side.get((key, "")) for side in (before, after))
        if was and now:
            yield from _list_changes(was, now, f"`{now.name}`{f' in the scenario {scenario}' if scenario else ''}")
        elif now:
            yield LockChange("server-added", now.name, f"MCP server added: `{now.name}`")
        elif was:
            yield LockChange(
                "server-removed", was.name, f"MCP server no longer used, or started otherwise: `{was.name}`"
            )


def _list_changes(old: LockedServer, new: LockedServer, server: str) -> Iterator[LockChange]:
    before, after = ({str(tool.get("name")): tool for tool in side.tools} for side in (old, new))
    for name in _differing(before, after):
        if name in before and name in after:
            diff = schema_diff(before[name], after[name])
            yield LockChange("server-tool-changed", name, f"the MCP server {server} has changed `{name}`", diff=diff)
        else:
            verb = "added" if name in after else "removed"
            yield LockChange(f"server-tool-{verb}", name, f"the MCP server {server} has {verb} `{name}`")
    if diff := line_diff((old.instructions or "").split("\n"), (new.instructions or "").split("\n")):
        yield LockChange("server-changed", new.name, f"the MCP server {server} has other instructions", diff=diff)
