"""A tool exists only for async runs, but the agent is run sync.

## Why it matters
A tool made of an `async def` has no sync form, and neither has any tool of an MCP server. Under `invoke` or `stream`
the agent starts as usual, and raises `NotImplementedError` when the model first calls that tool. A subagent runs the
way its parent does. Where nothing shows how the agent is run, this rule stays quiet.

## Example
```python
@tool
async def stock_level(sku: str) -> str: ...


create_agent(model, [stock_level]).invoke(question)
```

## Use instead
```python
await create_agent(model, [stock_level]).ainvoke(question)
```
"""

import ast
from collections.abc import Iterator

from stacklint import Agent, Finding, Place, Severity, Snapshot, Unsure, rule
from stacklint.kit import Runs, Value, call_of, ingredients, occurrences, route_note, runs_of

_MCP_LOADERS = ("get_tools", "load_mcp_tools", "list_tools")


@rule(Severity.ERROR)
def tool_async_only(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    tools = [tool for tool in agent.tools.values() if tool.is_async_only and tool.name in agent.offered_tools]
    loads = list(_unanswered_loads(agent, snapshot))
    if not (tools or loads) or _has_emulator(agent) or (runs := runs_of(agent, snapshot, "sync")) is None:
        return
    given = (each for each in occurrences(snapshot, "func") if isinstance(each.node, ast.Attribute))
    patch = next((each for each in given if isinstance(getattr(each.node, "ctx", None), ast.Store)), None)
    if loads and patch:
        yield Unsure("this may give the MCP tools a sync form", at=patch.place())
    for load in [] if patch else loads:
        yield _finding("the MCP tools have", load.place(), runs, [])
    for tool in tools:
        related = agent.passed_at(tool)
        if tool.definition:
            at = (tool.definition, *tool.functions)[-1]
            related += [tool.definition.labelled("the tool")] if tool.is_class else []
            yield _finding(f"`{tool.name}` has", at, runs, related, route_note(agent, tool.name))
        else:  # A server's tools are made on one line, and share one finding.
            yield _finding("these tools have", tool.place, runs, related)


def _has_emulator(agent: Agent) -> bool:
    return any(layer.options.tools is None for layer in agent.layers_of("LLMToolEmulator"))


def _unanswered_loads(agent: Agent, snapshot: Snapshot) -> Iterator[Value]:
    """The calls that would bring it the tools of a server that was not contacted."""
    call = call_of(agent, snapshot) if snapshot.tools_unknown and agent.kind != "declarative" else None
    for given in filter(None, (call.argument("tools", 1), call.argument("subagents"))) if call else ():
        for part in ingredients(given):
            if part.called() in _MCP_LOADERS and _asks_a_server(part):
                yield part


def _asks_a_server(load: Value) -> bool:
    """A toolkit has a `get_tools` too."""
    is_awaited = isinstance(load.parent, ast.Await) or load.at(load.parent).called() in ("run", "run_until_complete")
    return is_awaited and "mcp" in load.body.source.text.lower()


def _finding(whose: str, at: Place, runs: Runs, related: list[Place], notes: list[str] | None = None) -> Finding:
    return Finding(
        f"{whose} no sync form, but the agent is run sync",
        at=at.labelled("only async runs can call this"),
        related=[*runs.places, *related],
        notes=[*runs.notes, "the model's first call of it raises NotImplementedError", *(notes or ())],
        help="run the agent with `ainvoke` or `astream`",
    )
