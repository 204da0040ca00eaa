"""Changes to settings, to the user's own hooks, to skills and memory, and to what MCP servers list."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from stacklint.compare.change import LockChange
from stacklint.compare.lockfile import LockedAgent, LockedMiddleware, LockedServer, LockedTarget
from stacklint.compare.sequences import line_diff, schema_diff

MAX_SHOWN = 60
_LIMIT = re.compile(r"limit|max|budget|quota|threshold|(^|_)cap($|_)", re.IGNORECASE)
_ALLOWING = re.compile(r"allow|permit|white|trusted|safe(?<!unsafe)", re.IGNORECASE)
_FORBIDDING = re.compile(r"block|den[yi]|forbid|black|banned|danger|restrict|sensitive|disallow|protect", re.IGNORECASE)
_ABOUT_CONTEXT = re.compile(r"Summariz|ContextEditing")
"""The middleware whose limits hold nothing back."""


def setting_changes(old: LockedAgent, new: LockedAgent) -> Iterator[LockChange]:
    if old.endpoint and new.endpoint and old.endpoint != new.endpoint:
        yield LockChange("endpoint-changed", new.endpoint, f"requests now go to `{new.endpoint}`; was `{old.endpoint}`")
    for key in _differing(old.model_settings, new.model_settings) if old.model == new.model else ():
        was, now = old.model_settings.get(key), new.model_settings.get(key)
        yield _value_change("model-setting-changed", key, f"the model's `{key}`", was, now, widens=False)
    for kind, before, after in (("skill", old.skills, new.skills), ("memory", old.memory, new.memory)):
        for path in _differing(before, after):
            verb = "added" if path not in before else "removed" if path not in after else "changed"
            yield LockChange(f"{kind}-{verb}", path, f"{kind} {verb}: `{path}`")


def layer_changes(old: LockedMiddleware, new: LockedMiddleware) -> Iterator[LockChange]:
    name = new.name
    for key in _differing(old.arguments, new.arguments):
        was, now = old.arguments.get(key), new.arguments.get(key)
        widens = not _ABOUT_CONTEXT.search(name) and _is_looser(key, was, now)
        yield _value_change("middleware-argument-changed", name, f"`{key}` of `{name}`", was, now, widens=widens)
    if old.code != new.code:
        is_gutted = old.stops_calls and not new.stops_calls
        message = f"the code of `{name}` changed{', and it no longer stops anything' if is_gutted else ''}"
        yield LockChange("hook-changed", name, message, widens=is_gutted)


def _differing(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    return [key for key in old | new if old.get(key) != new.get(key)]


def _value_change(kind: str, name: str, subject: str, was: Any, now: Any, *, widens: bool) -> LockChange:
    before, after = ("not set" if each is None else json.dumps(each, ensure_ascii=False) for each in (was, now))
    if max(len(before), len(after)) <= MAX_SHOWN:
        return LockChange(kind, name, f"{subject} is now {after}; was {before}", widens)
    return LockChange(kind, name, f"{subject} changed", widens, line_diff(_lines(was), _lines(now)))


def _lines(value: Any) -> list[str]:
    return (value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)).split("\n")


def _is_looser(key: str, was: Any, now: Any) -> bool:
    """Whether a value holds less back than it did. Only its name says what a value of the user's is for."""
    if isinstance(was, bool):
        return was and not now and key.startswith("apply_to")
    if isinstance(was, int | float):
        return bool(_LIMIT.search(key)) and (now if isinstance(now, int | float) else math.inf) > was
    if isinstance(was, list) and isinstance(now, list | None):
        if _FORBIDDING.search(key):
            return any(item not in (now or ()) for item in was)
        return bool(_ALLOWING.search(key)) and (now is None or any(item not in was for item in now))
    if isinstance(was, dict) and isinstance(now, dict):
        return any(_is_looser(f"{key}_{inner}", value, now.get(inner)) for inner, value in was.items())
    return key == "strategy" and was == "block"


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
    if diff := line_diff(_lines(old.instructions or ""), _lines(new.instructions or "")):
        yield LockChange("server-changed", new.name, f"the MCP server {server} has other instructions", diff=diff)
