"""A middleware listed after `ModelFallbackMiddleware` keeps the fallback's model from being called.

## Why it matters
Middleware runs from first to last, so the fallback wraps everything after it. When the model fails, the fallback
tries again with another one, and the router inside it puts its own choice back. The failing model is retried, and the
fallback model is never called. Nor is it after a `ModelRetryMiddleware` without `on_failure="error"`: that turns the
failure into a reply, so its error text becomes the answer.

## Example
```python
middleware = [ModelFallbackMiddleware("anthropic:claude-sonnet-4-6"), pick_model]
```

## Use instead
```python
middleware = [pick_model, ModelFallbackMiddleware("anthropic:claude-sonnet-4-6")]
```
"""

import ast
from collections.abc import Iterator

from stacklint import Agent, Finding, Fix, Middleware, Severity, Snapshot, Unsure, rule
from stacklint.kit import HookSyntax, Value, code_of, user_hooks


@rule(Severity.WARNING)
def fallback_never_used(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    fallback = None
    for layer in agent.middleware:
        if layer.is_a("ModelFallbackMiddleware"):
            fallback = layer
        elif fallback and layer.is_a("ModelRetryMiddleware") and _answers_itself(layer):
            if _may_raise(layer, snapshot):
                yield Unsure(f"`{layer.name}` may answer a failure that `{fallback.name}` should see", at=layer.place)
                continue
            yield Finding(
                f"`{layer.name}` answers a failure itself, so `{fallback.name}` never sees it",
                at=layer.listed_at.labelled("this runs inside the fallback"),
                related=[fallback.listed_at.labelled("the fallback")],
                notes=["after the last retry, the text of the error becomes the agent's answer"],
                help='give it `on_failure="error"`',
                subject=layer.name,
                fix=Fix("let the failure reach the fallback", safe=True).add_argument(
                    layer.place, "on_failure", '"error"'
                ),
            )
        elif fallback and (choices := [each for hook in user_hooks(layer, snapshot) for each in _model_choices(hook)]):
            hooks = [hook for hook in user_hooks(layer, snapshot) if _model_choices(hook)]
            if all(any(_reads_model(hook, value) for value in hook.walk()) for hook in hooks):
                yield Unsure(f"this may overwrite the model that `{fallback.name}` falls back to", at=choices[0].line())
                continue
            yield Finding(
                f"`{layer.name}` overwrites the model that `{fallback.name}` falls back to",
                at=layer.listed_at.labelled("this runs inside the fallback"),
                related=[
                    fallback.listed_at.labelled("the fallback"),
                    choices[0].place("it sets the model here"),
                ],
                notes=["after a failure, the model that failed is called again"],
                help=f"list `{layer.name}` before `{fallback.name}`",
                subject=layer.name,
            )


def _answers_itself(layer: Middleware) -> bool:
    return layer.options.retry is not None and not layer.options.retry.raises_at_the_end


def _may_raise(layer: Middleware, snapshot: Snapshot) -> bool:
    """The user's own wrapper, or their own `on_failure`, may raise after all."""
    functions = filter(None, layer.options.error_handlers)
    bodies = [body for function in functions for body in code_of(function.definition, snapshot)]
    may_raise = any(isinstance(value.node, ast.Raise) for body in bodies for value in body.walk())
    return may_raise or any(user_hooks(layer, snapshot))


def _model_choices(hook: HookSyntax) -> list[Value]:
    """Where a wrapper sets the model of its first call."""
    if hook.hook.event != "wrap_model_call":
        return []
    return [value for value in hook.walk() if _sets_model(hook, value) and _comes_before_first_call(hook, value)]


def _reads_model(hook: HookSyntax, value: Value) -> bool:
    """A wrapper that looks at the given model may well keep it."""
    is_read = isinstance(value.node, ast.Attribute) and isinstance(value.node.ctx, ast.Load)
    return is_read and hook.stands_for(value, "request.model") and not value.is_only_logged()


def _sets_model(hook: HookSyntax, value: Value) -> bool:
    match value.node:
        case ast.Attribute(value=owner, attr="model", ctx=ast.Store()):
            return hook.stands_for(value.at(owner), "request")
    return hook.is_override(value) and any(value.keyword_values("model", hook.body))


def _comes_before_first_call(hook: HookSyntax, choice: Value) -> bool:
    """A choice that is made only after a reply or an error leaves the fallback's first try alone."""

    def passes(point: Value, step: Value) -> bool:
        return not any(map(hook.calls_handler, point.evaluated())) and not isinstance(step.node, ast.ExceptHandler)

    return choice.is_reached(passes)
