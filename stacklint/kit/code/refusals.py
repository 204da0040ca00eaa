"""Telling a home-made guard from the other hooks that wrap a tool call."""

import ast

from stacklint.kit.code.hooks import HookSyntax, can_answer_without_handler, hooks_of, user_hooks
from stacklint.snapshot import Agent, Middleware, Snapshot
from stacklint.syntax.scopes import ancestors, last_name
from stacklint.syntax.values import Value

_STORING_METHODS = ("set", "aset", "put", "aput", "setex", "setdefault", "write_text")


def refusing_hook(layer: Middleware, snapshot: Snapshot) -> HookSyntax | None:
    """The `wrap_tool_call` with which a middleware can keep a call from its tool."""
    hooks = (hook for hook in hooks_of(layer, snapshot) if hook.hook.event == "wrap_tool_call")
    return next(filter(_refuses, hooks), None)


def asks_by_itself(agent: Agent, snapshot: Snapshot) -> bool:
    """Whether a hook between the model and the tools calls `interrupt`, and so may gate any of them."""
    hooks = (hook for hook in user_hooks(agent, snapshot) if hook.hook.event in ("after_model", "wrap_tool_call"))
    return any(
        isinstance(value.node, ast.Call) and last_name(value.node) == "interrupt"
        for hook in hooks
        for value in hook.walk()
    )


def _refuses(hook: HookSyntax) -> bool:
    calls = hook.handler_calls()
    if _caches(hook, calls) or _retries(calls) or _runs_tools_itself(hook):
        return False
    return can_answer_without_handler(hook) or _raises_first(hook, calls)


def _caches(hook: HookSyntax, calls: list[Value]) -> bool:
    """It keeps what the handler returned."""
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


def _retries(calls: list[Value]) -> bool:
    return any(isinstance(above, ast.For | ast.While) for call in calls for above in _around(call))


def _runs_tools_itself(hook: HookSyntax) -> bool:
    """It serves tools that are added during a run, which a subagent does not get either."""
    return any(
        last_name(value.node) == "override" and any(keyword.arg == "tool" for keyword in value.node.keywords)
        for value in hook.walk()
        if isinstance(value.node, ast.Call)
    )


def _raises_first(hook: HookSyntax, calls: list[Value]) -> bool:
    """A `raise`, in the hook or in a helper, that depends on a test made before the handler is called."""
    first_call = min((_position(hook, call) for call in calls), default=0)
    for value in hook.walk():
        if isinstance(value.node, ast.Raise) and _position(hook, value) < first_call:
            around = _around(value)
            is_tested = any(isinstance(above, ast.If | ast.Match) for above in around)
            if is_tested and not any(isinstance(above, ast.ExceptHandler) for above in around):
                return True
    return False


def _position(hook: HookSyntax, value: Value) -> int:
    """The line of the hook itself from which a node is reached."""
    while value.body is not hook.body and value.body.caller:
        value = value.body.caller
    return getattr(value.node, "lineno", 0)


def _around(value: Value) -> list[ast.AST]:
    """The statements around a node, within its own function."""
    return [above for above in ancestors(value.body.source, value.node) if above in value.body.nodes]
