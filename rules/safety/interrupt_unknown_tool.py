"""An `interrupt_on` key names no tool, so it never pauses anything.

## Why it matters
A key is compared with the exact name of the tool that the model calls, and one that matches nothing is ignored
without a word. After a typo, a wildcard, a subagent's name, or the function name of a renamed tool, the tool that
was meant runs with no approval. The same goes for a subagent's key that names a tool of its parent or a sibling.

The rule is quiet about a tool that a hook or a condition gives to the agent, and about one that deepagents adds only
with some settings, such as `start_async_task`. It is reported as skipped when the tool may come from a server, a
factory's caller or a subagent that cannot be looked into, or is put in a list under some condition.

## Example
```python
@tool("refund")
def issue_refund(order: str) -> str: ...


create_deep_agent(model, [issue_refund], interrupt_on={"issue_refund": True})
```

## Use instead
```python
create_deep_agent(model, [issue_refund], interrupt_on={issue_refund.name: True})
```
"""

import fnmatch
from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, Unsure, rule
from stacklint.kit import Excuse, listed, nearest, possible_tool
from stacklint.snapshot import FILE_TOOLS, Gate
from stacklint.snapshot.catalogue import OPTIONAL_TOOLS, SHELL_TOOL

_BUILT_IN = {SHELL_TOOL, *FILE_TOOLS["read"], *FILE_TOOLS["write"]}


@rule(Severity.ERROR)
def interrupt_unknown_tool(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    # One mapping is often shared by agents that each use a part of it.
    known = {name for member in snapshot.agents for name in member.known_tools}
    for gate in agent.safety.written_gates:
        if gate.tool in known:
            yield from _on_the_wrong_agent(gate, agent, snapshot)
            continue
        if excuse := _excuse(gate.tool, agent, snapshot):
            yield from excuse.doubts
            continue
        yield Finding(
            f"`interrupt_on` names `{gate.tool}`, which is no tool, so it never pauses anything",
            at=gate.place.text(gate.tool).labelled("no tool has this name"),
            related=[gate.mapping.labelled("in this mapping")],
            notes=[f"the tools are {listed(sorted(known, key=lambda name: (name in _BUILT_IN, name)))}"]
            if known
            else [],
            help=_next_step(gate.tool, known, snapshot),
            subject=gate.tool,
        )


def _on_the_wrong_agent(gate: Gate, agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    """Only an agent above or beside this one has the tool, and no gate there mentions it."""
    holders = [member for member in snapshot.root_of(agent).walk() if gate.tool in member.offered_tools]
    is_below = any(gate.tool in member.known_tools for member in agent.walk())
    is_mentioned = any(other.tool == gate.tool for member in holders for other in member.safety.gates)
    is_own = agent.kind != "declarative" or "interrupt_on" in agent.declared.keys or gate.in_middleware
    if not holders or not is_own or is_below or is_mentioned:
        return
    if excuse := _excuse(gate.tool, agent, snapshot):
        yield from excuse.doubts
    else:
        yield Finding(
            f"`interrupt_on` names `{gate.tool}`, which is no tool of `{agent.name}`, so it never pauses anything",
            at=gate.place.text(gate.tool).labelled("this holds for the subagent only"),
            related=[gate.mapping.labelled("in this mapping")],
            notes=[f"nothing pauses {listed(member.route_to(gate.tool) for member in holders)}"],
            help=f"move the key to the `interrupt_on` of `{holders[0].name}`",
            subject=gate.tool,
        )


def _excuse(key: str, agent: Agent, snapshot: Snapshot) -> Excuse | None:
    if _is_wildcard(key):
        return None
    if _is_spare_file_gate(key, agent) or (key in OPTIONAL_TOOLS and agent.kind != "plain"):
        return Excuse("the gate is a precaution", agent.place, is_certain=True)
    is_slip = _renamed(key, snapshot) or _is_subagent(key, snapshot)
    if is_slip and not snapshot.tools_unknown:
        return None
    return possible_tool(key, agent, snapshot)


def _is_wildcard(key: str) -> bool:
    return any(character in key for character in "*?[|")


def _is_subagent(key: str, snapshot: Snapshot) -> bool:
    return any(member.name == key and member.delegation for member in snapshot.agents)


def _is_spare_file_gate(key: str, agent: Agent) -> bool:
    """A gate on a built-in that an allow-list or this release leaves out is a precaution, and no slip."""
    others = [name for name in agent.tools if not agent.is_file_tool(name)]
    return key in _BUILT_IN and len(others) < len(agent.tools) and nearest(key, others) is None


def _renamed(key: str, snapshot: Snapshot) -> str | None:
    """The name of the tool whose function or class is called `key`."""
    function = key.removeprefix("<function ").removesuffix(">")
    tools = (tool for member in snapshot.agents for tool in member.supplied_tools)
    return next((tool.name for tool in tools if tool.code_name == function), None)


def _next_step(key: str, known: set[str], snapshot: Snapshot) -> str:
    if _is_wildcard(key):
        meant = sorted(fnmatch.filter(known, key))
        return "keys are exact names, not patterns: list each tool" + (f", here {listed(meant)}" if meant else "")
    if name := _renamed(key, snapshot):
        return f'use the name of the tool, "{name}", not of the code behind it'
    if _is_subagent(key, snapshot):
        return f'`{key}` is a subagent: gate the tools that it uses, or "task" to approve every delegation'
    if name := nearest(key, known):
        return f'did you mean "{name}"?'
    return "use the exact `name` of the tool that needs approval, or remove the key"
