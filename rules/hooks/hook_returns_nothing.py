"""A wrapper returns None on some path.

## Why it matters
What `wrap_model_call` or `wrap_tool_call` returns is the reply of the model or the tool. `None` does not mean "no
change", as it does in a state hook: the run crashes with an `AttributeError`, `AssertionError` or
`NotImplementedError` that does not mention the wrapper. The same goes for `@dynamic_prompt`.

Branches that name every member of one of your enums need no `else`. If they leave one out, or the enum cannot be read,
the rule is reported as skipped.

## Example
```python
def wrap_model_call(self, request, handler):
    started = time.monotonic()
    handler(request)
    log(time.monotonic() - started)
```

## Use instead
```python
def wrap_model_call(self, request, handler):
    started = time.monotonic()
    response = handler(request)
    log(time.monotonic() - started)
    return response
```
"""

import ast
from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, Unsure, View, rule
from stacklint.kit import HookSyntax, Value, user_hooks


@rule(Severity.ERROR, needs=View.SOURCE)
def hook_returns_nothing(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    for hook in user_hooks(agent, snapshot):
        if not hook.hook.is_wrapper or hook.body.is_generator or not (exits := hook.body.empty_exits()):
            continue
        if not hook.returns_directly:
            yield Unsure(f"`{hook.title}` can return None, unless its decorator replaces that", at=exits[0].line())
            continue
        if not (certain := [point for point in exits if not _needs_an_unnamed_member(point)]):
            reason = f"`{hook.title}` returns None if it meets a member of the enum that its branches do not name"
            yield Unsure(reason, at=exits[0].line(), help="add a last branch that raises")
            continue
        (main, label), *others = _evidence(hook, certain).items()
        is_prompt = hook.hook.decorator == "dynamic_prompt"
        yield Finding(
            f"`{hook.title}` can return None, which crashes the run",
            at=main.line(label),
            related=[
                hook.definition.labelled(f"this must return {'a prompt' if is_prompt else 'a reply'}"),
                *(place for value, label in others for place in value.related_to(main, label)),
            ],
            help="return a prompt on every path"
            if is_prompt
            else "on every path, return the handler's result or raise",
            subject=hook.layer.name,
        )


def _needs_an_unnamed_member(point: Value) -> bool:
    """Whether every path to an exit goes past the branches on an enum. The other members may never come there."""
    choices = point.body.open_choices

    def passes(statement: Value, step: Value) -> bool:
        return statement.node not in choices or step.node in ast.walk(statement.node)

    return bool(choices) and (point.node in choices or not point.is_reached(passes))


def _evidence(hook: HookSyntax, exits: list[Value]) -> dict[Value, str]:
    """The lines to show, the likeliest one to edit first."""
    labels: dict[Value, str] = {}
    for body in dict.fromkeys(each.body for each in exits):
        for statement in (node for node in body.nodes if isinstance(node, ast.Expr)):
            if any(hook.calls_handler(call) for call in body.at(statement.value).arms()):
                labels[body.at(statement)] = "this result is dropped"
    for point in exits:
        if isinstance(point.node, ast.Return | ast.expr):
            labels.setdefault(point, "this returns None")
        else:
            labels.setdefault(point, "after this, a path ends with no `return`")
            labels |= dict.fromkeys(point.body.returned[-1:], "this is not always reached")
    return labels
