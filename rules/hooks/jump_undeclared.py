"""A hook returns `jump_to` without declaring the target in `can_jump_to`.

## Why it matters
The graph gets an edge only for a declared target. With none declared the jump is silently ignored, so a hook that
should end the run lets the model be called. With only others declared the run raises `KeyError`. An override does not
inherit the declaration: a subclass of `ModelCallLimitMiddleware` that overrides both `before_model` twins has no limit.

## Example
```python
@before_model
def stop_word(state, runtime):
    if state["messages"][-1].text == "stop":
        return {"jump_to": "end"}
```

## Use instead
```python
@before_model(can_jump_to=["end"])
def stop_word(state, runtime):
    if state["messages"][-1].text == "stop":
        return {"jump_to": "end"}
```
"""

import ast
import json
from collections.abc import Iterator

from stacklint import Agent, Finding, Fix, Severity, Snapshot, View, rule
from stacklint.kit import HookSyntax, Value, last_name, listed, user_hooks
from stacklint.snapshot.hooks import JUMP_TARGETS


@rule(Severity.ERROR, needs=View.SOURCE)
def jump_undeclared(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    for layer in agent.middleware:
        for event in (event for event in layer.events if not event.startswith("wrap_")):
            # Twins share one declaration, and the sync one's wins.
            twins = list(user_hooks(layer, snapshot, event))
            jumps = [jump for hook in twins for jump in _requested(hook) if _is_lost(agent, hook, jump[0])]
            if jumps:
                yield _finding(next((hook for hook in twins if _declaration(hook)), twins[0]), jumps)


def _requested(hook: HookSyntax) -> Iterator[tuple[str | None, Value]]:
    """Each target, None for a computed one, and where the hook asks for it."""
    for jump in hook.jumps():
        if jump.target is None or jump.target in JUMP_TARGETS:
            yield (None if jump.target is None else str(jump.target)), jump.written
    for part in (part for update in hook.returned_updates() for part in update.parts()):
        if part.is_super_call and last_name(part.node).endswith(hook.hook.event):
            yield from ((target, part) for target in hook.hook.jumps.inherited)


def _is_lost(agent: Agent, hook: HookSyntax, target: str | None) -> bool:
    declared, event = hook.hook.jumps.declared, hook.hook.event
    peers = [layer for layer in agent.middleware if event in layer.events]
    runs_last = hook.layer is (peers[0] if event.startswith("after_") else peers[-1])
    # The edge that leads to the tools reads `jump_to` by itself.
    if event == "after_model" and runs_last and _has_tool_edge(agent):
        return False
    if runs_last and target == ("end" if event.startswith("after_") else "model"):
        # The run goes there anyway. But a declared jump from `before_model` goes back to the first such hook.
        return event == "before_model" and bool(declared) and target not in declared
    return not declared or (target is not None and target not in declared)


def _has_tool_edge(agent: Agent) -> bool:
    wraps_tools = any("wrap_tool_call" in layer.events for layer in agent.middleware)
    has_schema_tool = "response_format" in agent.declared.keys
    return wraps_tools or has_schema_tool or any(not tool.is_dict for tool in agent.supplied_tools)


def _finding(hook: HookSyntax, jumps: list[tuple[str | None, Value]]) -> Finding:
    declared = hook.hook.jumps.declared
    missing = sorted({target for target, _ in jumps if target})
    targets = json.dumps(sorted({*missing, *declared} & set(JUMP_TARGETS))) if missing else "[...]"
    decorator = _declaration(hook) or _decorator(hook, hook.hook.decorator)
    asked = {value.node: value for _, value in jumps}.values()
    # Tool calls are sent to their node directly, so any declaration lets them through.
    works_by_luck = bool(declared) and missing == ["tools"]
    if not declared:
        note = "the jump is ignored, and the run goes on"
    else:
        note = f"it declares only {listed(declared)}" + ("" if works_by_luck else ", so the run raises KeyError")
    return Finding(
        f"`{hook.title}` jumps{f' to {listed(missing)}' if missing else ''} without declaring it",
        at=(hook.place_of(decorator) if decorator else hook.definition).labelled("`can_jump_to` belongs here"),
        related=[
            *([hook.definition] if decorator else []),
            *(value.place("the parent's hook jumps" if value.is_super_call else "it jumps here") for value in asked),
        ],
        notes=[note],
        help=f"write `@{last_name(decorator) if decorator else 'hook_config'}(can_jump_to={targets})` above it",
        fix=_fix(hook, decorator, missing, targets) if missing else None,
        severity=Severity.WARNING if works_by_luck else None,
        subject=hook.layer.name,
    )


def _declaration(hook: HookSyntax) -> ast.expr | None:
    """The decorator that holds the `can_jump_to` in force."""
    for name in (hook.hook.decorator, "hook_config") if hook.hook.jumps.declared or not hook.hook.decorator else ():
        decorator = _decorator(hook, name)
        if isinstance(decorator, ast.Call) and any(keyword.arg == "can_jump_to" for keyword in decorator.keywords):
            return decorator
    return None


def _decorator(hook: HookSyntax, name: str | None) -> ast.expr | None:
    for decorator in () if isinstance(hook.function, ast.Lambda) else hook.function.decorator_list:
        named = hook.body.at(decorator.func if isinstance(decorator, ast.Call) else decorator)
        dotted = [origin.library_name() or last_name(origin.node) for origin in named.origins()]
        if any(each.rpartition(".")[2] == name for each in dotted):
            return decorator
    return None


def _fix(hook: HookSyntax, decorator: ast.expr | None, missing: list[str], targets: str) -> Fix | None:
    fix = Fix(f"declare {listed(missing)} in `can_jump_to`", safe=True)
    if decorator:
        return fix.extend_decorator(hook.definition, last_name(decorator), "can_jump_to", missing)
    # A declaration that we cannot see, in a call or on the parent's sync twin, would win over a new one.
    if hook.hook.jumps.declared and (hook.hook.decorator or hook.hook.is_async):
        return None
    return fix.add_decorator(
        hook.definition, f"hook_config(can_jump_to={targets})", module="langchain.agents.middleware"
    )
