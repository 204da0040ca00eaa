"""A wrapper edits the request instead of making a copy.

## Why it matters
Every request of an agent starts out with the same list of tools and the same system message. An edit in place
therefore lasts: a tool that was removed for one user is gone for all, and the prompt grows with each call. Assigning
to a field of the request works, with a `DeprecationWarning`, and is reported as advice.

## Example
```python
@wrap_model_call
def guests_cannot_refund(request, handler):
    if request.runtime.context.is_guest:
        request.tools.remove(refund)
    return handler(request)
```

## Use instead
```python
@wrap_model_call
def guests_cannot_refund(request, handler):
    if request.runtime.context.is_guest:
        request = request.override(tools=[tool for tool in request.tools if tool is not refund])
    return handler(request)
```
"""

import ast
from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, View, rule
from stacklint.kit import HookSyntax, Value, user_hooks

_SHARED = {"tools": "the agent's own tools", "system_message": "the agent's own system message"}
_LIST_EDITS = ("append", "extend", "insert", "remove", "pop", "clear", "sort", "reverse", "update", "setdefault")
_TOOL_REQUEST_FIELDS = ("tool_call", "tool", "state", "runtime")


@rule(Severity.WARNING, needs=View.SOURCE)
def request_mutated(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    for hook in user_hooks(agent, snapshot):
        replaced: set[str] = set()
        for value in hook.walk() if hook.request else ():
            if (field := _edited_field(hook, value)) and field not in replaced:
                yield Finding(
                    f"`{hook.owner}` edits `request.{field}` in place",
                    at=value.place(f"this changes {_SHARED[field]}"),
                    notes=["the change can last into later calls and later runs, whoever makes them"],
                    help=f"make a new value, and pass `request.override({field}=...)` to the handler",
                    subject=hook.layer.name,
                )
            elif field := _assigned_field(hook, value):
                replaced.add("system_message" if field == "system_prompt" else field)
                yield Finding(
                    f"`{hook.owner}` assigns to `request.{field}`, which is deprecated",
                    at=value.place(),
                    help=f"pass `request.override({field}=...)` to the handler",
                    severity=Severity.INFO,
                    subject=hook.layer.name,
                )


def _edited_field(hook: HookSyntax, value: Value) -> str | None:
    """The shared field of the request that this node changes, itself or a part of it."""
    match value.node, value.parent:
        case ast.Name(ctx=ast.Store()) as name, ast.AugAssign(op=ast.Add()):
            is_tools = any(hook.stands_for(binding, "request.tools") for binding in value.body.bindings_of(name))
            return "tools" if is_tools else None
        case ast.Attribute(attr="tools", ctx=ast.Store()), ast.AugAssign():
            edited: ast.AST = value.node
        case (ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store() | ast.Del())) as target, _:
            edited = target.value
        case ast.Call(func=ast.Attribute(value=owner, attr=method)), _ if method in _LIST_EDITS:
            edited = owner
        case _:
            return None
    # `content_blocks` is computed anew on each read.
    paths = [
        path.replace("[]", "").split(".") for path in hook.paths_of(value.at(edited)) if "content_blocks" not in path
    ]
    return next((field for field in _SHARED if any(path[:2] == ["request", field] for path in paths)), None)


def _assigned_field(hook: HookSyntax, value: Value) -> str | None:
    match value.node:
        case ast.Attribute(value=owner, attr=field, ctx=ast.Store()):
            pass
        case ast.Call(func=ast.Name(id="setattr"), args=[owner, ast.Constant(value=str() as field), _]):
            pass
        case _:
            return None
    warns = hook.hook.event == "wrap_model_call" or field in _TOOL_REQUEST_FIELDS
    return field if warns and hook.stands_for(value.at(owner), "request") else None
