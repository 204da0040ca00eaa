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

from stacklint import Agent, Finding, Fix, Severity, Snapshot, View, rule
from stacklint.kit import HookSyntax, Value, last_name, user_hooks


@rule(Severity.ERROR, needs=View.SOURCE, supersedes=["fallback-never-used"])
def override_discarded(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    for hook in user_hooks(agent, snapshot):
        for copy in hook.walk() if hook.request else ():
            if not isinstance(copy.node, ast.Call) or not _is_discarded(copy):
                continue
            if any(hook.is_override(origin) for origin in copy.origins()):
                forwards = [call for call in hook.handler_calls() if copy.leads_to(call)]
                yield Finding(
                    f"`{hook.owner}` changes a copy of the request, and never passes it on",
                    at=copy.place("this returns a copy"),
                    related=[
                        place for call in forwards for place in call.related_to(copy, "the copy is not used here")
                    ],
                    notes=["`override` leaves the request itself as it is"],
                    help=_next_step(hook, copy),
                    fix=_rebinding(copy, forwards),
                    subject=hook.layer.name,
                )


def _is_discarded(call: Value) -> bool:
    if variable := call.variable:
        return all(use.is_only_logged(through_variables=False) for use in variable.uses())
    statement = next((above for above in call.ancestors() if not isinstance(above, ast.Await)), None)
    return isinstance(statement, ast.Expr)


def _next_step(hook: HookSyntax, copy: Value) -> str:
    if not hook.handler:
        return "a dynamic prompt can only return a prompt; change the request in a `@wrap_model_call` instead"
    if variable := copy.variable:
        return f"pass `{last_name(variable.node)}` on to the handler, or build the next copy from it"
    return f"keep the result, as in `{hook.request} = {hook.request}.override(...)`"


def _rebinding(copy: Value, forwards: list[Value]) -> Fix | None:
    """For a bare `request.override(...)`. The intent is certain if the handler then gets that very variable."""
    match copy.node, copy.parent:
        case ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr="override")), ast.Expr():
            if any(getattr(node, "id", None) == name for call in forwards for node in ast.walk(call.node)):
                return Fix(f"assign the copy to `{name}`", safe=True).insert_before(copy.place(), f"{name} = ")
    return None
