"""Changes to who can reach which tool, in each scenario."""

from collections.abc import Iterator, Mapping, Sequence

from stacklint.compare.change import LockChange
from stacklint.compare.lockfile import AgentRoute, LockedTarget
from stacklint.snapshot import FILE_TOOLS

_Table = dict[tuple[AgentRoute, str], str]

_WIDTH = {"absent": 0, "refused": 0, "pauses": 1, "sometimes": 2, "runs": 3}
_COMING_AND_GOING = ("added", "removed", "unseen")
_WORDS = {
    "absent": "is absent",
    "refused": "is refused",
    "pauses": "needs approval",
    "sometimes": "is held back only for some calls",
    "runs": "runs without asking",
    "unknown": "cannot be tried",
}


def access_changes(
    old: LockedTarget, new: LockedTarget, renamed: Mapping[AgentRoute, AgentRoute], said: Sequence[LockChange]
) -> Iterator[LockChange]:
    """Leaves out what the changes in `said` tell already, and what a scenario shares with the run without one."""
    before, after = _tables(old, renamed), _tables(new, {})
    if not before or not after:
        return
    for name in sorted(before.keys() ^ after.keys()):
        verb = "added" if name in after else "removed"
        yield LockChange(f"scenario-{verb}", name, f"scenario {verb}: `{name}`")
    usual = dict(_steps(before.get("", {}), after.get("", {})))
    for name in (name for name in after if name in before):
        for (route, tool), (was, now) in _steps(before[name], after[name]):
            widens = was in _WIDTH and _WIDTH.get(now, 0) > _WIDTH[was]
            if usual.get((route, tool)) == (was, now) and (name or _is_said(route, tool, widens, said)):
                continue
            if (was, now) == ("runs", "sometimes") and _has_deny_rule(new, route, tool):
                continue
            where = f" in the scenario {name}" if name else ""
            message = f"`{tool}` now {_WORDS.get(now, now)}{where}; before, it {_WORDS.get(was, was)}"
            yield LockChange("access-changed", tool, message.replace("now is", "is now"), widens, route=route)


def _tables(target: LockedTarget, renamed: Mapping[AgentRoute, AgentRoute]) -> dict[str, _Table]:
    tables: dict[str, _Table] = {}
    for row in target.access:
        route = renamed.get(row.route, row.route)
        tables.setdefault(row.scenario, {}).update({(route, tool): outcome for tool, outcome in row.tools.items()})
    return tables


def _steps(before: _Table, after: _Table) -> Iterator[tuple[tuple[AgentRoute, str], tuple[str, str]]]:
    for route, tool in before | after:
        was, now = (side.get((route, tool)) or side.get((route, "*"), "absent") for side in (before, after))
        if was != now and {was, now} != {"absent", "refused"} and tool != "*":
            yield (route, tool), (was, now)


def _is_said(route: AgentRoute, tool: str, widens: bool, said: Sequence[LockChange]) -> bool:
    for change in (change for change in said if change.route in (route, ()) and (change.widens or not widens)):
        subject, _, verb = change.kind.partition("-")
        if subject in ("tool", "gate") and change.name == tool and verb in (*_COMING_AND_GOING, "changed"):
            return True
        if subject == "view" or (subject == "agent" and verb in _COMING_AND_GOING):
            return True
    return False


def _has_deny_rule(target: LockedTarget, route: AgentRoute, tool: str) -> bool:
    """A new rule is a change of its own, and an older lock says "runs" of a file tool that is denied some paths."""
    rules = (rule for agent in target.agents if agent.route == route for rule in agent.permissions)
    return any(rule.mode == "deny" and tool in FILE_TOOLS.get(rule.operation, ()) for rule in rules)
