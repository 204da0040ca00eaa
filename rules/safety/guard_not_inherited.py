"""A guard on an agent's tools does not run in its subagents.

## Why it matters
Subagents do not inherit `middleware=`, and every deep agent has one: the automatic `general-purpose`, with all of its
tools. Through it, tool output reaches the model unredacted, a limit on tool calls is passed, and a call that your own
`wrap_tool_call` would refuse goes ahead. Hooks that only log, cache, retry or report errors are not reported.

## Example
```python
create_deep_agent(model, [run_sql], middleware=[SelectOnly()])
```

## Use instead
```python
from deepagents.middleware.subagents import GENERAL_PURPOSE_SUBAGENT

general = {**GENERAL_PURPOSE_SUBAGENT, "middleware": [SelectOnly()]}
create_deep_agent(model, [run_sql], middleware=[SelectOnly()], subagents=[general])
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Middleware, Severity, Snapshot, rule
from stacklint.kit.code.refusals import refusing_hook
from stacklint.kit.queries.reach import TASK, declarations, keeps_files, own_setting, subagents_of
from stacklint.snapshot.safety import Guard
from stacklint.snapshot.tool import USER
from stacklint.wording import listed

_CONSEQUENCES = {
    "pii": "what these tools return reaches the subagent's model unchecked",
    "limit": "calls that a subagent makes are not counted",
    "hook": "a call that the hook would refuse goes ahead in the subagent",
}


@rule(Severity.WARNING)
def guard_not_inherited(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    for guard, layer in _guards(agent, snapshot) if agent.subagents else ():
        for subagent in subagents_of(agent):
            own = [other for other, _ in _guards(subagent, snapshot)]
            affected = _affected_tools(guard, agent, subagent)
            tools = [tool for tool in affected if not any(_stands_in(other, guard, tool) for other in own)]
            if tools and not _has_same_hook(subagent, guard, layer):
                yield _finding(guard, layer, subagent, tools)


def _guards(agent: Agent, snapshot: Snapshot) -> Iterator[tuple[Guard, Middleware]]:
    for guard in agent.safety.guards:
        layer = agent.layer(guard.middleware)
        if layer and layer.origin != "default" and (guard.kind != "hook" or refusing_hook(layer, snapshot)):
            yield guard, layer


def _affected_tools(guard: Guard, agent: Agent, subagent: Agent) -> list[str]:
    """The tools that a guard names, or else those that it was most likely written for."""
    offered = [tool for tool in subagent.offered_tools if tool != TASK and tool in subagent.tools]
    if meant := guard.tools or _user_tools(agent):
        return [tool for tool in offered if tool in meant]
    if own := [tool for tool in offered if tool in _user_tools(subagent)]:
        return own
    if guard.kind == "pii":
        return [tool for tool in offered if tool in ("read_file", "grep", "execute") and keeps_files(subagent)]
    return offered


def _user_tools(agent: Agent) -> list[str]:
    return [name for name, tool in agent.tools.items() if tool.source == USER and not tool.is_dict]


def _stands_in(other: Guard, guard: Guard, tool: str) -> bool:
    return (other.kind, other.pii_type) == (guard.kind, guard.pii_type) and (not other.tools or tool in other.tools)


def _has_same_hook(subagent: Agent, guard: Guard, layer: Middleware) -> bool:
    """The same class, set up in another way for the subagent, is a choice."""
    return guard.kind == "hook" and any(own.definition == layer.definition for own in subagent.middleware)


def _finding(guard: Guard, layer: Middleware, subagent: Agent, tools: list[str]) -> Finding:
    guarded = (layer.argument or layer.place).labelled("this guards one agent only")
    lacking = own_setting(subagent, "middleware").labelled(f"no `{layer.name}` here")
    return Finding(
        f"`{layer.name}` does not guard {listed(subagent.route_to(tool) for tool in tools)}",
        at=guarded if subagent.automatic else lacking,
        related=[guarded, *declarations(subagent, "the subagent")],
        notes=[f"subagents do not inherit `middleware=`, so {_CONSEQUENCES[guard.kind]}"],
        help='declare that subagent yourself: `subagents=[{**GENERAL_PURPOSE_SUBAGENT, "middleware": [...]}]`'
        if subagent.automatic
        else "add the guard to the subagent's `middleware` too",
        agent=subagent,
        subject=tools[0],
    )
