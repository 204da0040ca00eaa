"""An `interrupt_on` key names no tool, so it never pauses anything.

## Why it matters
A key is compared with the exact name of the tool that the model calls, and one that matches nothing is ignored
without a word. After a typo, a wildcard, a subagent's name, or the function name of a renamed tool, the tool that
was meant runs with no approval. The same goes for a subagent's key that names a tool of its parent or a sibling.

The rule is quiet about a tool that may come later: from a server, a hook, a factory's caller or a condition.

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

import ast
import fnmatch
from collections.abc import Iterator

from stacklint import Agent, Finding, Middleware, Severity, Snapshot, rule
from stacklint.kit import factory_parameters, last_name, listed, nearest, user_hooks
from stacklint.snapshot import FILE_TOOLS, Gate

_BUILT_IN = {"execute", *FILE_TOOLS["read"], *FILE_TOOLS["write"]}


@rule(Severity.ERROR)
def interrupt_unknown_tool(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    # One mapping is often shared by agents that each use a part of it.
    known = {name for member in snapshot.agents for name in (*member.tools, *member.offered_tools)}
    for gate in agent.safety.written_gates:
        if gate.tool in known:
            yield from _on_the_wrong_agent(gate, agent, snapshot)
            continue
        if not _is_provably_unknown(gate.tool, agent, snapshot):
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


def _on_the_wrong_agent(gate: Gate, agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    """Only an agent above or beside this one has the tool, and no gate there mentions it."""
    holders = [member for member in snapshot.root_of(agent).walk() if gate.tool in member.offered_tools]
    is_below = any(gate.tool in (*member.tools, *member.offered_tools) for member in agent.walk())
    is_mentioned = any(other.tool == gate.tool for member in holders for other in member.safety.gates)
    is_own = agent.kind != "declarative" or "interrupt_on" in agent.declared.keys or gate.in_middleware
    if holders and is_own and not is_below and not is_mentioned and _is_provably_unknown(gate.tool, agent, snapshot):
        yield Finding(
            f"`interrupt_on` names `{gate.tool}`, which is no tool of `{agent.name}`, so it never pauses anything",
            at=gate.place.text(gate.tool).labelled("this holds for the subagent only"),
            related=[gate.mapping.labelled("in this mapping")],
            notes=[f"nothing pauses {listed(member.route_to(gate.tool) for member in holders)}"],
            help=f"move the key to the `interrupt_on` of `{holders[0].name}`",
            subject=gate.tool,
        )


def _is_provably_unknown(key: str, agent: Agent, snapshot: Snapshot) -> bool:
    if _is_wildcard(key):
        return True
    if snapshot.tools_unknown or _is_spare_file_gate(key, agent):
        return False
    if _renamed(key, snapshot) or _is_subagent(key, snapshot):
        return True
    root = snapshot.root_of(agent)
    if _is_spare_tool(key, snapshot) or _may_come_from_the_caller(key, root, snapshot):
        return False
    return all(member.assembled and not _may_add_tools(member, snapshot) for member in root.walk())


def _is_spare_tool(key: str, snapshot: Snapshot) -> bool:
    """The project defines such a tool, and this run gave it to no agent: a setting may switch it on."""
    if any(key in member.tools for member in snapshot.agents):
        return False
    nodes = (node for source in snapshot.sources.values() if key in source.text for node in source.nodes)
    return any(
        _declared_name(node) == key for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    )


def _declared_name(function: ast.FunctionDef | ast.AsyncFunctionDef) -> str | None:
    """The name that `@tool` gives a function."""
    match next((decorator for decorator in function.decorator_list if last_name(decorator) == "tool"), None):
        case ast.Call(args=[ast.Constant(value=str() as name), *_]):
            return name
        case None:
            return None
    return function.name


def _may_come_from_the_caller(key: str, root: Agent, snapshot: Snapshot) -> bool:
    """The factory takes tools, and the key is no slip for one that it has already."""
    takes_tools = any("tools" in name for name in factory_parameters(root, snapshot))
    return takes_tools and nearest(key, [name for member in root.walk() for name in member.tools]) is None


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
    return next(
        (tool.name for tool in tools if tool.definition and tool.definition.qualname.split(".")[-1] == function), None
    )


def _may_add_tools(agent: Agent, snapshot: Snapshot) -> bool:
    """A tool that is added during a run needs one hook to offer it, and one to run it."""
    own = [layer for layer in agent.middleware if layer.origin != "default"]
    return any("wrap_tool_call" in layer.events for layer in own) and any(
        "wrap_model_call" in layer.events and _changes_tools(layer, snapshot) for layer in own
    )


def _changes_tools(layer: Middleware, snapshot: Snapshot) -> bool:
    if layer.definition is None:
        return not layer.package.startswith(("langchain", "deepagents"))
    return any(_sets_tools(value.node) for hook in user_hooks(layer, snapshot) for value in hook.walk())


def _sets_tools(node: ast.AST) -> bool:
    match node:
        case ast.keyword(arg="tools") | ast.Constant(value="tools") | ast.Attribute(attr="tools", ctx=ast.Store()):
            return True
        case ast.Attribute(value=owner, attr="append" | "extend" | "insert"):
            return "tools" in last_name(owner)
    return False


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
