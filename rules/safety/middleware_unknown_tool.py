"""A limit, retry, error handler, emulator or screen names no tool of its agent.

## Why it matters
These middleware compare the name with that of the tool which the model calls, and ignore one that matches nothing.
After a typo, a wildcard or the function name of a renamed tool, the tool that was meant runs freely. So does a
subagent's tool that is named on its parent, since subagents do not inherit `middleware=`.

The rule is quiet about a built-in tool that the agent lacks, and about a tool that a hook or a condition gives it. It
is reported as skipped when the tool may come from a server or from a factory's caller.

## Example
```python
@tool("web_search")
def paid_search(query: str) -> str: ...


create_agent(model, [paid_search], middleware=[ToolCallLimitMiddleware(tool_name="paid_search", run_limit=1)])
```

## Use instead
```python
create_agent(model, [paid_search], middleware=[ToolCallLimitMiddleware(tool_name=paid_search.name, run_limit=1)])
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Fix, Middleware, Severity, Snapshot, Unsure, rule
from stacklint.kit import listed, nearest, possible_tool
from stacklint.snapshot.catalogue import BUILT_IN_TOOLS


@rule(Severity.ERROR)
def middleware_unknown_tool(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    for layer in (layer for layer in agent.middleware if layer.options.tools):
        # One middleware, or one list of names, is often shared by agents that each use a part of it.
        sharers = [each for each in snapshot.agents if any(_is_same(layer, other) for other in each.middleware)]
        known = {name for each in sharers for name in each.known_tools}
        unknown = [name for name in layer.options.tools or () if name not in known]
        if len(unknown) > 1 and all(len(name) == 1 for name in unknown):
            yield _bare_string(layer)
            continue
        for name in unknown:
            renamed = {tool.code_name: tool.name for tool in agent.user_tools}.get(name)
            if _is_precaution(name, agent, snapshot, layer):
                continue
            if not (renamed or "*" in name) and (excuse := possible_tool(name, agent, snapshot)):
                yield from excuse.doubts
            else:
                yield _finding(agent, layer, name, renamed)


def _is_same(layer: Middleware, other: Middleware) -> bool:
    return layer.identity == other.identity or (layer.lineage, layer.options) == (other.lineage, other.options)


def _is_precaution(name: str, agent: Agent, snapshot: Snapshot, layer: Middleware) -> bool:
    """Whether an agent has a built-in depends on its backend and on the release. A profile serves many agents."""
    if layer.origin == "profile" and any(name in each.tools for each in snapshot.agents):
        return True
    has_built_ins = agent.kind != "plain" or bool(agent.layers_of("FilesystemMiddleware"))
    return name in BUILT_IN_TOOLS and has_built_ins and nearest(name, [tool.name for tool in agent.user_tools]) is None


def _finding(agent: Agent, layer: Middleware, name: str, renamed: str | None) -> Finding:
    argument = layer.place.argument("tool_name" if layer.is_a("ToolCallLimitMiddleware") else "tools")
    holders = [each.name for each in agent.walk() if name in each.tools]
    meant = renamed or (None if holders else nearest(name, agent.tools))
    if holders:
        advice = f"give the middleware to {listed(holders)}: subagents do not inherit `middleware=`"
    else:
        advice = f'did you mean "{meant}"?' if meant else "use the exact `name` of a tool, or remove the entry"
    return Finding(
        f"`{layer.lineage[0]}` names `{name}`, which is no tool of its agent, so it never applies",
        at=argument.text(name).labelled("no tool has this name"),
        related=[layer.listed_at.labelled("the middleware")],
        notes=[f"the tools are {listed(sorted(agent.tools, key=lambda each: each in BUILT_IN_TOOLS))}"]
        * bool(agent.tools),
        help=advice,
        subject=name,
        fix=Fix(f"name `{meant}`", safe=bool(renamed)).replace_string(argument.text(name), name, meant)
        if meant
        else None,
    )


def _bare_string(layer: Middleware) -> Finding:
    argument = layer.place.argument("tools")
    return Finding(
        f"`{layer.lineage[0]}` is given one string, so each of its characters is taken for a tool",
        at=argument.labelled("a list of names belongs here"),
        help="pass a list",
        fix=Fix("wrap the name in a list", safe=True).to_list(argument),
    )
