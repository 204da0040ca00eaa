"""Changes to what holds an agent back: its gates, its file permissions and its backend."""

from collections.abc import Iterator

from stacklint.compare.change import LockChange
from stacklint.compare.lockfile import LockedAgent, LockedBackend, LockedGate, LockedPermission
from stacklint.compare.sequences import moved
from stacklint.wording import listed

_STRICTNESS = {"allow": 0, "interrupt": 1, "deny": 2}
_REACH = {"state": 0, "store": 1, "disk": 2, "sandbox": 2, "other": 2, "shell": 3}


def gate_changes(old: LockedAgent, new: LockedAgent) -> Iterator[LockChange]:
    before, after = ({gate.tool: gate for gate in agent.gates} for agent in (old, new))
    offered = {tool.name for tool in new.tools}
    for tool in before | after:
        if tool not in after:
            yield LockChange("gate-removed", tool, f"`{tool}` no longer needs approval", widens=tool in offered)
        elif tool not in before:
            when = " for some arguments" if after[tool].conditional else ""
            yield LockChange("gate-added", tool, f"`{tool}` now needs approval{when}")
        else:
            yield from _gate_edits(before[tool], after[tool], offered=tool in offered)


def _gate_edits(old: LockedGate, new: LockedGate, *, offered: bool) -> Iterator[LockChange]:
    if old.conditional != new.conditional:
        message = f"`{new.tool}` now needs approval {'only for some arguments' if new.conditional else 'on every call'}"
        yield LockChange("gate-changed", new.tool, message, widens=offered and new.conditional)
    if old.decisions != new.decisions:
        message = (
            f"the reviewer of `{new.tool}` can now {listed(new.decisions, 'or')}; was {listed(old.decisions, 'or')}"
        )
        gained, lost = set(new.decisions) - set(old.decisions), set(old.decisions) - set(new.decisions)
        yield LockChange(
            "gate-changed", new.tool, message, widens=offered and ("reject" in lost or "approve" in gained)
        )


def permission_changes(old: LockedAgent, new: LockedAgent) -> Iterator[LockChange]:
    """The first rule that matches decides, and what no rule matches is allowed."""
    before, after = old.permissions, new.permissions
    for rule in before:
        if rule not in after:
            successor = next((each for each in after if _scope(each) == _scope(rule)), None)
            widens = bool(new.backends) and _strictness(successor) < _strictness(rule)
            yield LockChange("permission-removed", rule.path, f"permission removed: {_rule(rule)}", widens)
    for index, rule in enumerate(after):
        if rule not in before:
            widens = any(_overrides(rule, later) for later in after[index + 1 :] if later in before)
            yield LockChange("permission-added", rule.path, f"permission added: {_rule(rule)}", widens)
    for rule in moved(before, after):
        others = (other for other in after if other in before)
        widens = any(_overtook(rule, other, old, new) or _overtook(other, rule, old, new) for other in others)
        yield LockChange("permission-moved", rule.path, f"permission moved: {_rule(rule)}", widens)


def _overtook(lax: LockedPermission, strict: LockedPermission, old: LockedAgent, new: LockedAgent) -> bool:
    was_first, is_first = (agent.permissions.index(lax) < agent.permissions.index(strict) for agent in (old, new))
    return is_first and not was_first and _overrides(lax, strict)


def _overrides(earlier: LockedPermission, later: LockedPermission) -> bool:
    """Any two paths are taken to overlap."""
    return earlier.operation == later.operation and _strictness(earlier) < _strictness(later)


def _strictness(rule: LockedPermission | None) -> int:
    return _STRICTNESS.get(rule.mode, 0) if rule else 0


def _scope(rule: LockedPermission) -> tuple[str, str]:
    return rule.operation, rule.path


def _rule(rule: LockedPermission) -> str:
    return f"{rule.mode} {rule.operation} on `{rule.path}`"


def backend_changes(old: LockedAgent, new: LockedAgent) -> Iterator[LockChange]:
    before, after = ({backend.route: backend for backend in agent.backends} for agent in (old, new))
    for route in before | after:
        if before.get(route) == after.get(route):
            continue
        # Without a route of its own, a path goes to the default backend.
        was, now = (side.get(route) or side.get("/") for side in (before, after))
        message = f"the files under `{route}` are now in {_backend(now)}; were in {_backend(was)}"
        yield LockChange("backend-changed", route, message, widens=_reaches_further(was, now))


def _reaches_further(old: LockedBackend | None, new: LockedBackend | None) -> bool:
    if old is None or new is None:
        return new is not None and new.kind != "state"
    if old.kind != new.kind:
        return new.kind == "sandbox" or _REACH.get(new.kind, 0) >= _REACH.get(old.kind, 0)
    stays_inside = f"{new.root}/".startswith(f"{old.root}/")
    return not stays_inside or bool(old.virtual_mode and not new.virtual_mode)


def _backend(backend: LockedBackend | None) -> str:
    if backend is None:
        return "no backend"
    if backend.root is None:
        return f"`{backend.name}`"
    return f"`{backend.name}` at `{backend.root}` ({'confined' if backend.virtual_mode else 'not confined'} to it)"
