"""MCP tools are used after the session that they belong to has closed.

## Why it matters
The tools from `load_mcp_tools(session)` call the server through that session, and it closes at the end of its
`async with`. If the tools or their agent leave the block, by `return` too, the agent is built and offers them as usual,
and every call raises `ClosedResourceError`. The tools from `client.get_tools()` open a session for each call.

## Example
```python
async with client.session("orders") as session:
    tools = await load_mcp_tools(session)
return create_agent(model, tools)
```

## Use instead
```python
return create_agent(model, await client.get_tools())
```
"""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from stacklint import Agent, Finding, Severity, Snapshot, Unsure, rule
from stacklint.kit import Value, call_of, calls_on, ingredients

_RUNNERS = ("ainvoke", "astream", "astream_events", "abatch", "invoke", "stream")


@dataclass(frozen=True)
class _SessionBlock:
    """The `async with` that keeps a session open."""

    statement: Value
    session: str

    def values(self) -> list[Value]:
        return [self.statement.at(node) for node in ast.walk(self.statement.node)]

    def holds(self, value: Value) -> bool:
        """The block runs this code, itself or through the functions that it calls."""
        callees = filter(None, (each.callee() for each in self.values()))
        called = {body.node for callee in callees for body in callee.with_helpers}
        return self.statement.node in value.ancestors() or value.body.node in called

    def comes_before(self, value: Value) -> bool:
        is_beside = value.body.node is self.statement.body.node
        return is_beside and getattr(value.node, "lineno", 0) > getattr(self.statement.node, "end_lineno", 0)


@rule(Severity.ERROR)
def mcp_session_closed(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    if agent.kind == "declarative" or not any("load_mcp_tools" in each.text for each in snapshot.sources.values()):
        return
    build = call_of(agent, snapshot)
    given = filter(None, (build.argument("tools", 1), build.argument("subagents"))) if build else ()
    for load in (part for each in given for part in ingredients(each) if part.called() == "load_mcp_tools"):
        session = load.argument("session", 0)
        for block in _blocks(session) if session else ():
            runs = list(calls_on(snapshot.root_of(agent), snapshot, *_RUNNERS))
            if build and (outside := _use_outside(block, load, build, runs)):
                if doubt := _may_stay_open(block, load, build, outside):
                    yield Unsure("this may keep the MCP session open while its tools are used", at=doubt.line())
                    continue
                yield Finding(
                    "these MCP tools are used after their session has closed",
                    at=load.place("bound to the session"),
                    related=[block.statement.line("it closes at the end of this block"), outside.line("they leave it")],
                    notes=["every call of one raises ClosedResourceError"],
                    help="run the agent inside the block, or load the tools with `client.get_tools()`",
                )


def _blocks(session: Value) -> Iterator[_SessionBlock]:
    """The block that opens the session, or the one that ends the exit stack which it is entered on."""
    for origin in ingredients(session):
        match origin.node, origin.parent:
            case ast.Name(id=name), ast.withitem() as item:
                yield _SessionBlock(origin.at(origin.at(item).parent), name)
            case ast.Call(func=ast.Attribute(value=stack, attr="enter_async_context")), _:
                yield from _blocks(origin.at(stack))


def _use_outside(block: _SessionBlock, load: Value, build: Value, runs: list[Value]) -> Value | None:
    if later := next((each for each in (build, *runs) if block.comes_before(each)), None):
        return later
    inside = block.values()
    if any(isinstance(each.node, ast.Yield) for each in inside) or any(map(block.holds, runs)):
        return None
    returned = (each for each in block.statement.body.returned if _carries(each, load, build))
    if result := next(returned, None):
        return result
    return next(iter(runs), None) if block.holds(build) else build


def _may_stay_open(block: _SessionBlock, load: Value, build: Value, use: Value) -> Value | None:
    """The block hands its exit stack on, or waits for something else while another task uses the tools."""
    inside = block.values()
    if kept := next((each for each in inside if each.called() == "pop_all"), None):
        return kept
    if block.comes_before(use) or use in block.statement.body.returned:
        return None
    return next((each for each in inside if _is_other_work(each, block, load, build)), None)


def _carries(result: Value, load: Value, build: Value) -> bool:
    return any(part.node in (load.node, build.node) for part in ingredients(result))


def _is_other_work(value: Value, block: _SessionBlock, load: Value, build: Value) -> bool:
    if not isinstance(value.node, ast.Await | ast.AsyncFor) or _carries(value, load, build):
        return False
    on_session = any(isinstance(node, ast.Name) and node.id == block.session for node in ast.walk(value.node))
    return isinstance(value.node, ast.AsyncFor) or not on_session
