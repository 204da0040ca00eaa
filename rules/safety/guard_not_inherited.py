"""A guard on an agent's tools does not run in its subagents.

## Why it matters
Subagents do not inherit `middleware=`, and every deep agent has one: the automatic `general-purpose`, with all of its
tools. Through it, tool output reaches the model unredacted, a limit on tool calls is passed, and a call that an
AutoMode middleware or your own `wrap_tool_call` would refuse goes ahead. Hooks that only log, cache, retry or report
errors are not reported. If the subagent refuses calls with a different hook, the rule is reported as skipped.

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

import ast
from collections.abc import Iterator

from stacklint import Agent, Finding, Middleware, Severity, Snapshot, Unsure, rule
from stacklint.kit import HookSyntax, Value, last_name, listed, user_hooks
from stacklint.snapshot import USER
from stacklint.snapshot.catalogue import DELEGATING_TOOL, SHELL_TOOL
from stacklint.snapshot.safety import Guard

_CONSEQUENCES = {
    "pii": "what these tools return reaches the subagent's model unchecked",
    "limit": "calls that a subagent makes are not counted",
    "screen": "the subagent runs the tool unscreened",
    "hook": "a call that the hook would refuse goes ahead in the subagent",
}
_ORDINARY_WORDS = {"delete", "ls", "glob", "grep"}
_STORING_METHODS = ("set", "aset", "put", "aput", "setex", "setdefault", "write_text")


@rule(Severity.WARNING, supersedes=["excluded-tool-reachable"])
def guard_not_inherited(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    for guard, layer, is_certain in _guards(agent, snapshot) if agent.subagents else ():
        for subagent in agent.delegates:
            own = [other for other, _, is_guard in _guards(subagent, snapshot) if is_guard]
            affected = _affected_tools(guard, agent, subagent)
            if not affected or (guard.kind == "hook" and _has_same_hook(subagent, layer, snapshot)):
                continue
            tools = [tool for tool in affected if not any(_stands_in(other, guard, tool) for other in own)]
            if not tools and guard.kind == "hook":
                reason = f"`{subagent.name}` refuses calls with another hook than `{layer.name}`, so maybe other calls"
                yield Unsure(reason, at=subagent.setting("middleware"))
            elif tools and is_certain:
                yield _finding(guard, layer, subagent, tools)
            elif tools:
                reason = f"`{layer.name}` may refuse calls as well as serve them, and subagents do not inherit it"
                yield Unsure(reason, at=layer.listed_at)


def _guards(agent: Agent, snapshot: Snapshot) -> Iterator[tuple[Guard, Middleware, bool]]:
    """Each guard that the user added, with its layer and with whether it is certain to be a guard."""
    for guard in agent.safety.guards:
        layer = agent.layer(guard.middleware)
        if layer is None or layer.origin == "default":
            continue
        if guard.kind != "hook":
            yield guard, layer, True
        elif hooks := _refusing_hooks(layer, snapshot):
            # A hook for tools that were not seen may have the word as a value of an argument.
            is_namesake = (
                bool(guard.tools) and {*guard.tools} <= _ORDINARY_WORDS and snapshot.may_have_more_tools(agent)
            )
            yield guard, layer, not (is_namesake or all(map(_has_another_job, hooks)))


def _affected_tools(guard: Guard, agent: Agent, subagent: Agent) -> list[str]:
    """The tools that a guard names, or else those that it was most likely written for."""
    offered = [tool for tool in subagent.offered_tools if tool != DELEGATING_TOOL and tool in subagent.tools]
    if meant := guard.tools or _user_tools(agent):
        return [tool for tool in offered if tool in meant]
    if own := [tool for tool in offered if tool in _user_tools(subagent)]:
        return own
    if guard.kind == "pii":
        return [tool for tool in offered if tool in ("read_file", "grep", SHELL_TOOL) and subagent.keeps_files]
    return offered


def _user_tools(agent: Agent) -> list[str]:
    return [name for name, tool in agent.tools.items() if tool.source == USER and not tool.is_dict]


def _stands_in(other: Guard, guard: Guard, tool: str) -> bool:
    return (other.kind, other.pii_type) == (guard.kind, guard.pii_type) and (not other.tools or tool in other.tools)


def _has_same_hook(subagent: Agent, layer: Middleware, snapshot: Snapshot) -> bool:
    """Whether the subagent runs the layer's class or its very hooks. To set them up in another way is a choice."""
    wanted = {hook.function for hook in _refusing_hooks(layer, snapshot)}
    present = {hook.function for hook in user_hooks(subagent, snapshot, "wrap_tool_call")}
    return wanted <= present or any(own.definition == layer.definition for own in subagent.middleware)


def _finding(guard: Guard, layer: Middleware, subagent: Agent, tools: list[str]) -> Finding:
    guarded = layer.listed_at.labelled("this guards one agent only")
    lacking = subagent.setting("middleware").labelled(f"no `{layer.name}` here")
    return Finding(
        f"`{layer.name}` does not guard {listed(subagent.route_to(tool) for tool in tools)}",
        at=guarded if subagent.automatic else lacking,
        related=[guarded, *subagent.declarations("the subagent")],
        notes=[f"subagents do not inherit `middleware=`, so {_CONSEQUENCES[guard.kind]}"],
        help='declare that subagent yourself: `subagents=[{**GENERAL_PURPOSE_SUBAGENT, "middleware": [...]}]`'
        if subagent.automatic
        else "add the guard to the subagent's `middleware` too",
        agent=subagent,
        subject=tools[0],
    )


def _refusing_hooks(layer: Middleware, snapshot: Snapshot) -> list[HookSyntax]:
    """Each `wrap_tool_call` with which a middleware can keep a call from its tool."""
    hooks = user_hooks(layer, snapshot, "wrap_tool_call")
    return [hook for hook in hooks if hook.can_skip_handler or _raises_first(hook)]


def _has_another_job(hook: HookSyntax) -> bool:
    calls = hook.handler_calls()
    return _caches(hook, calls) or any(call.is_in_loop for call in calls) or _runs_tools_itself(hook)


def _caches(hook: HookSyntax, calls: list[Value]) -> bool:
    """Whether the hook keeps what the handler returned."""
    results = {call.node for call in calls}
    return any(
        origin.node in results
        for value in hook.walk()
        for stored in _stored_by(value.node)
        for part in ast.walk(stored)
        for origin in value.at(part).origins()
    )


def _stored_by(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.Assign) and any(isinstance(target, ast.Subscript) for target in node.targets):
        return [node.value]
    return node.args if isinstance(node, ast.Call) and last_name(node) in _STORING_METHODS else []


def _runs_tools_itself(hook: HookSyntax) -> bool:
    """Whether the hook serves tools that are added during a run, which a subagent does not get either."""
    return any(last_name(value.node) == "override" and value.argument("tool") for value in hook.walk())


def _raises_first(hook: HookSyntax) -> bool:
    """A `raise`, in the hook or in a helper, that depends on a test made before the handler is called."""
    first_call = min(map(_position, hook.handler_calls()), default=0)
    for value in hook.walk():
        if isinstance(value.node, ast.Raise) and _position(value) < first_call:
            around = list(value.ancestors())
            is_tested = any(isinstance(above, ast.If | ast.Match) for above in around)
            if is_tested and not any(isinstance(above, ast.ExceptHandler) for above in around):
                return True
    return False


def _position(value: Value) -> int:
    """The line of the hook itself from which a node is reached."""
    return getattr((value, *value.body.calls)[-1].node, "lineno", 0)
