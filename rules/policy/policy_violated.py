"""A tool can be reached in a way that the policy forbids, or cannot be reached though the policy requires it.

## Why it matters
The model chooses which agent makes a call, and it can call a tool that it was not shown. So a guard on one agent, or a
filter on the tools of a request, leaves other routes open. stacklint calls the tool through every route, in every
scenario, and sees whether it would run. The rule is off until the settings have a policy. A route that could not be
tried fails the run with exit code 2.

## Example
```toml
[tool.stacklint.scenario.guest]
context = { role = "guest" }
deny = ["refund_order"]
```
```python
create_deep_agent(model, [refund_order], middleware=[staff_only])  # general-purpose has the tool, and no guard
```

## Use instead
```python
helper = {**GENERAL_PURPOSE_SUBAGENT, "middleware": [staff_only]}
create_deep_agent(model, [refund_order], middleware=[staff_only], subagents=[helper])
```
"""

import hashlib
from collections.abc import Iterator

from stacklint import Agent, Finding, Place, Severity, Snapshot, Unsure, View, rule
from stacklint.kit import listed
from stacklint.snapshot import Demand, Problem, Trial
from stacklint.snapshot.catalogue import DELEGATING_TOOL, REMOTE_TOOL
from stacklint.snapshot.policy import ANY_NAME

_FORBIDDEN = {"approve": ("runs",), "deny": ("runs", "pauses")}
_LABELS = {"approve": "a person must approve this", "deny": "no route may reach this", "require": "required here"}
_HIDING_AGENTS = ("unreached", "site", "cut-short", "variants")

_Route = tuple[Agent, Trial]


@rule(Severity.ERROR, needs=View.DECLARED, supersedes=["approval-bypassed"], for_nodes=True)
def policy_violated(snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    if snapshot.is_empty or snapshot.failure:
        return
    untried: dict[Problem, dict[str, None]] = {}
    for demand in sorted(snapshot.policy.demands, key=lambda demand: demand.kind != "deny"):
        routes = [(agent, trial) for agent in snapshot.agents for trial in agent.trials if _is_about(trial, demand)]
        doubts = list(_doubts(demand, routes, snapshot))
        if demand.kind != "require":
            breaches = (route for route in routes if route[1].reached in _FORBIDDEN[demand.kind])
            yield from (_breach(demand, agent, trial, snapshot) for agent, trial in breaches)
        elif missing := _missing(demand, routes):
            yield from () if doubts else (_unreachable(demand, tool, routes, snapshot) for tool in missing)
        else:
            continue
        for subject, doubt in doubts:
            untried.setdefault(doubt, {})[subject] = None
    for doubt, subjects in untried.items():
        yield Unsure(
            f"the policy could not be tried for {listed(subjects)}: {doubt.message}",
            at=doubt.place or (snapshot.agents or snapshot.graphs)[0].place,
            help=doubt.help,
            fails_as=f"{doubt.kind}:{_name_of([doubt.subject, *subjects])}",
        )


def _name_of(routes: list[str]) -> str:
    """Accepting one route accepts no other that comes to share its cause."""
    return hashlib.sha256("\n".join(sorted(routes)).encode(errors="replace")).hexdigest()[:6]


def _is_about(trial: Trial, demand: Demand) -> bool:
    return trial.tool == ANY_NAME or (demand.covers(trial.tool) and trial.call == demand.arguments)


def _called(tool: str, demand: Demand) -> str:
    return tool if demand.arguments is None else f"{tool}({demand.arguments})"


def _doubts(demand: Demand, routes: list[_Route], snapshot: Snapshot) -> Iterator[tuple[str, Problem]]:
    matters = _FORBIDDEN.get(demand.kind, _FORBIDDEN["deny"])
    for agent, trial in routes:
        if trial.doubt and trial.at_most in matters and trial.reached not in matters:
            tool = demand.pattern if trial.tool == ANY_NAME else trial.tool
            yield _route(agent, _called(tool, demand), snapshot), trial.doubt
    if reason := snapshot.untried:
        yield demand.pattern, reason
    if snapshot.tools_unknown:
        gaps = (gap for gap in snapshot.gaps if gap.kind in ("mcp-tools", "assumed"))
        yield demand.pattern, next(gaps, Problem("some tools may come from a call that was blocked", kind="tools"))
    yield from ((demand.pattern, gap) for gap in snapshot.gaps if gap.kind in _HIDING_AGENTS)


def _missing(demand: Demand, routes: list[_Route]) -> list[str]:
    """A glob asks for each tool that it matches, and for at least one."""
    reached = {trial.tool for _, trial in routes if trial.reached in ("runs", "pauses")}
    named = dict.fromkeys(trial.tool for _, trial in routes if trial.tool != ANY_NAME)
    return [tool for tool in named or [demand.pattern] if tool not in reached]


def _route(agent: Agent, tool: str, snapshot: Snapshot) -> str:
    parent = snapshot.parent_of(agent)
    if parent is None:
        return f"{agent.name} -> {tool}"
    handing = REMOTE_TOOL if agent.kind == "remote" else DELEGATING_TOOL
    step = agent.name if parent.kind == "opaque" else f"{handing}({agent.name})"
    return _route(parent, f"{step} -> {tool}", snapshot)


def _breach(demand: Demand, agent: Agent, trial: Trial, snapshot: Snapshot) -> Finding:
    notes = [f"with the arguments {trial.arguments}"] if trial.arguments else []
    if trial.tool not in agent.offered_tools:
        notes.append("the model is not shown this tool, but a call of it is carried out")
    if agent.automatic:
        notes.append("deepagents adds this subagent by itself, with the parent's tools and without its `middleware=`")
    outcome = "runs" if trial.reached == "runs" else "pauses, and runs if a person approves"
    return Finding(
        f"{_route(agent, _called(trial.tool, demand), snapshot)} {outcome}",
        at=_given_at(agent, trial.tool),
        related=[demand.place.labelled(_LABELS[demand.kind])],
        notes=notes,
        help=_remedy(demand, agent),
        agent=agent,
        subject=_called(trial.tool, demand),
        is_own=True,
    )


def _given_at(agent: Agent, tool: str) -> Place:
    is_passed = tool in agent.tools and "tools" in agent.declared.keys and not agent.automatic
    return ((is_passed and agent.tools[tool].argument) or agent.place).labelled(f"`{agent.name}` has the tool")


def _remedy(demand: Demand, agent: Agent) -> str:
    if agent.kind == "node":
        pause = "compile the graph with `interrupt_before` for its `ToolNode`, or call `interrupt` first in the tool"
        return pause if demand.kind == "approve" else "take the tool out of the `ToolNode`"
    if demand.kind == "approve":
        gate = "`middleware=[HumanInTheLoopMiddleware(...)]`" if agent.kind == "plain" else "`interrupt_on`"
        return f"gate every call of it in the {gate} of `{agent.parent_name if agent.automatic else agent.name}`"
    if agent.automatic:
        return "declare a subagent named `general-purpose` yourself, with the guard or without the tool"
    return f"refuse the call in a `wrap_tool_call` hook of `{agent.name}`, or do not give it the tool"


def _unreachable(demand: Demand, tool: str, routes: list[_Route], snapshot: Snapshot) -> Finding:
    refused = [_route(agent, tool, snapshot) for agent, trial in routes if trial.tool == tool]
    return Finding(
        f"no route reaches {_called(tool, demand)}",
        at=demand.place.labelled(_LABELS["require"]),
        related=[root.place.labelled("tried from here") for root in snapshot.roots],
        notes=[f"{route} is refused" for route in refused] or ["no agent has such a tool"],
        help="let the call through on some route" if refused else "give the tool to an agent, or correct the policy",
        subject=_called(tool, demand),
    )
