"""A tool needs approval on one agent, and runs without it on another in the same tree.

## Why it matters
The model chooses who makes a call, so a gate holds only if every agent with the tool has it. Subagents, the automatic
`general-purpose` too, never inherit a `HumanInTheLoopMiddleware` from `middleware=`. A compiled subagent inherits
nothing. A subagent's own `interrupt_on` replaces its parent's and is not merged with it. And a gate on one subagent
does not hold for its parent or its siblings. Set a tool to `False` where it is meant to run freely.

## Example
```python
create_deep_agent(model, [send_email], middleware=[HumanInTheLoopMiddleware({"send_email": True})])
```

## Use instead
```python
create_deep_agent(model, [send_email], interrupt_on={"send_email": True})
```
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from stacklint import Agent, Finding, Place, Severity, Snapshot, Unsure, rule
from stacklint.kit import listed, possible_approval
from stacklint.snapshot import USER, Gate
from stacklint.snapshot.catalogue import DELEGATING_TOOL


@dataclass(frozen=True)
class _Cause:
    at: Place
    note: str
    help: str
    severity: Severity = Severity.WARNING


@dataclass(frozen=True)
class _Bypass:
    gate: Gate
    gated: Agent
    free: Agent


@rule(Severity.WARNING, supersedes=["guard-not-inherited", "shell-without-approval"])
def approval_bypassed(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    if agent.parent_name:
        return
    by_cause: dict[_Cause, list[_Bypass]] = {}
    for bypass in _bypasses(list(agent.reachable())):
        if excuse := possible_approval(bypass.gate.tool, bypass.free, snapshot):
            yield from excuse.doubts
        else:
            by_cause.setdefault(_cause(bypass, snapshot), []).append(bypass)
    for cause, bypasses in by_cause.items():
        # Equal findings are shown once. Each stands for what other rules say of that agent and tool.
        finding = _finding(cause, bypasses)
        yield from (replace(finding, agent=each.free, subject=each.gate.tool) for each in bypasses)


def _bypasses(tree: list[Agent]) -> Iterator[_Bypass]:
    gates = [(member, gate) for member in tree for gate in member.safety.written_gates if gate.tool != DELEGATING_TOOL]
    for free in tree:
        for tool in free.offered_tools:
            others = [_Bypass(gate, gated, free) for gated, gate in gates if gate.tool == tool]
            if others and (bypass := _bypass(free, tool, others, tree)):
                yield bypass


def _bypass(free: Agent, tool: str, others: list[_Bypass], tree: list[Agent]) -> _Bypass | None:
    """The nearest agent at or above `free` that speaks of the tool decides. If none does, any other gate counts."""
    for above in (member for member in reversed(tree) if _is_at_or_above(member, free)):
        if above.safety.waiver(tool):
            return None
        if own := next((other for other in others if other.gated is above), None):
            return None if above is free else own
    return next((other for other in others if _is_same_tool(tool, other.gated, free)), None)


def _is_at_or_above(upper: Agent, lower: Agent) -> bool:
    return lower.route[: len(upper.route)] == upper.route


def _is_same_tool(tool: str, gated: Agent, free: Agent) -> bool:
    one, other = gated.tools.get(tool), free.tools.get(tool)
    if one is None or other is None or tool not in gated.offered_tools:
        return False
    if gated.is_file_tool(tool) and free.is_file_tool(tool):
        # Every deep agent has these, and on scratch files they are harmless.
        return free.keeps_files and gated.backend == free.backend
    return one.identity == other.identity or (
        one.source == other.source == USER and one.description == other.description
    )


def _cause(bypass: _Bypass, snapshot: Snapshot) -> _Cause:
    if not _is_at_or_above(bypass.gated, bypass.free):
        return _cause_beside(bypass, snapshot.root_of(bypass.free))
    # The gate is lost at the first step down.
    below = next(each for each in bypass.gated.subagents if _is_at_or_above(each, bypass.free))
    if below.kind != "declarative":
        argument = "interrupt_on=" if below.kind == "deep" else "middleware=[HumanInTheLoopMiddleware(...)]"
        return _Cause(
            below.place.labelled("built without the gate"),
            "a compiled subagent inherits no gates",
            f"repeat the gate in `{argument}` where `{below.name}` is built",
            Severity.ERROR if bypass.gate.in_middleware else Severity.WARNING,
        )
    if bypass.gate.in_middleware and bypass.gated.kind == "deep":
        return _Cause(
            _middleware_of(bypass).labelled("this holds for one agent only"),
            "subagents do not inherit `middleware=`",
            "pass the mapping as `interrupt_on=` to `create_deep_agent`, in place of the middleware",
            Severity.ERROR,
        )
    if "interrupt_on" in below.declared.keys:
        return _Cause(
            below.place.key("interrupt_on").labelled("this replaces the parent's gates"),
            "a subagent's `interrupt_on` is not merged with its parent's",
            "repeat the gate here, or set the tool to `False` if it may run freely",
        )
    return _Cause(
        below.place.labelled("this subagent has no gate"),
        "a subagent of a `SubAgentMiddleware` that you make yourself inherits no gates",
        "repeat the gate in this subagent's `interrupt_on`",
        Severity.ERROR if bypass.gate.in_middleware else Severity.WARNING,
    )


def _middleware_of(bypass: _Bypass) -> Place:
    layers = bypass.gated.layers_of("HumanInTheLoopMiddleware")
    holder = next((layer for layer in layers if layer.place.sites == bypass.gate.mapping.sites), layers[-1])
    return holder.listed_at


def _cause_beside(bypass: _Bypass, root: Agent) -> _Cause:
    replacement = root.layer("HumanInTheLoopMiddleware")
    if bypass.free is root and replacement and replacement.replaced:
        return _Cause(
            replacement.place.labelled("this replaces the gates of `interrupt_on=`"),
            "a middleware takes the place of the default of the same name",
            "move its entries into `interrupt_on=`, and remove the middleware",
            Severity.ERROR,
        )
    return _Cause(
        bypass.gate.mapping.labelled(f"this holds for `{bypass.gated.name}` only"),
        "a subagent's gate does not hold for its parent or its siblings",
        "gate the tool on the other agents too, or give it to this subagent alone",
    )


def _finding(cause: _Cause, bypasses: list[_Bypass]) -> Finding:
    first = bypasses[0]
    routes = [bypass.free.route_to(bypass.gate.tool) for bypass in bypasses]
    gated = dict.fromkeys(bypass.gated.route_to(bypass.gate.tool) for bypass in bypasses)
    related = [first.gate.place.labelled("gated here"), *first.free.declarations("ungated here")]
    if not _is_at_or_above(first.gated, first.free):
        related.append(first.free.setting("tools").labelled(f"`{first.free.name}` has the tool too"))
    return Finding(
        f"approval can be bypassed through {listed(routes)}",
        at=cause.at,
        related=related,
        notes=[f"a person must approve {listed(gated)}", cause.note],
        help=cause.help,
        severity=cause.severity,
    )
