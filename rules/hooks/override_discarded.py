"""The copy that `request.override` returns is never passed on.

## Why it matters
`override` leaves the request as it is, and returns a changed copy. If the handler gets the original, the model or
the tool sees none of the change: a hidden tool stays on offer, an added instruction is never sent.

## Example
```python
def wrap_model_call(self, request, handler):
    request.override(tools=read_only_tools)
    return handler(request)
```

## Use instead
```python
def wrap_model_call(self, request, handler):
    return handler(request.override(tools=read_only_tools))
```
"""

import ast
from collections.abc import Iterator

from stacklint import Agent, Finding, Fix, Severity, Snapshot, rule
from stacklint.kit.code.hooks import HookSyntax, elsewhere, is_logged, user_hooks
from stacklint.kit.code.overrides import is_override
from stacklint.kit.code.uses import uses_of, variable_of
from stacklint.syntax.values import Value


@rule(Severity.ERROR, supersedes=["fallback-never-used"])
def override_discarded(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    for hook in user_hooks(agent, snapshot):
        for copy in hook.walk() if hook.request else ():
            if not isinstance(copy.node, ast.Call) or not _is_discarded(copy):
                continue
            if any(is_override(hook, origin) for origin in copy.origins()):
                forwards = _handler_calls_after(hook, copy)
                yield Finding(
                    f"`{hook.owner}` changes a copy of the request, and never passes it on",
                    at=copy.place("this returns a copy"),
                    related=[
                        place for call in forwards for place in elsewhere(call, copy, "the copy is not used here")
                    ],
                    notes=["`override` leaves the request itself as it is"],
                    help=_next_step(hook, copy),
                    fix=_rebinding(copy, forwards),
                    subject=hook.layer.name,
                )


def _is_discarded(call: Value) -> bool:
    statement = next((above for above in call.ancestors() if not isinstance(above, ast.Await)), None)
    if name := variable_of(statement):
        return all(is_logged(use) for use in uses_of(call.at(name), name.id))
    return isinstance(statement, ast.Expr)


def _handler_calls_after(hook: HookSyntax, copy: Value) -> list[Value]:
    flow, point = copy.body.flow, copy.body.point_of(copy.node)
    later = flow.reached_from(point) if flow and point else set()
    return [call for call in hook.handler_calls() if call.body is copy.body and call.body.point_of(call.node) in later]


def _next_step(hook: HookSyntax, copy: Value) -> str:
    if not hook.handler:
        return "a dynamic prompt can only return a prompt; change the request in a `@wrap_model_call` instead"
    if variable := variable_of(copy.parent):
        return f"pass `{variable.id}` on to the handler, or build the next copy from it"
    return f"keep the result, as in `{hook.request} = {hook.request}.override(...)`"


def _rebinding(copy: Value, forwards: list[Value]) -> Fix | None:
    """For a bare `request.override(...)`. The intent is certain if the handler then gets that very variable."""
    match copy.node, copy.parent:
        case ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr="override")), ast.Expr():
            if any(getattr(node, "id", None) == name for call in forwards for node in ast.walk(call.node)):
                return Fix(f"assign the copy to `{name}`", safe=True).insert_before(copy.place(), f"{name} = ")
    return None
