"""An error handler listed after `ToolRetryMiddleware` leaves it nothing to retry.

## Why it matters
Middleware runs from first to last, so whatever is listed after the retry is closer to the tool, and sees its errors
first. If that turns every error that would be retried into a message, the retry sees a success, and each call is tried
once. This holds for `ToolErrorMiddleware` and for a wrapper of your own.

## Example
```python
middleware = [ToolRetryMiddleware(), ToolErrorMiddleware(explain)]
```

## Use instead
```python
middleware = [ToolErrorMiddleware(explain), ToolRetryMiddleware(on_failure="error")]
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Middleware, Severity, Snapshot, Unsure, rule
from stacklint.kit import handling, user_hooks
from stacklint.snapshot import ANY_ERROR


@rule(Severity.WARNING)
def retry_never_runs(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    for outer in agent.layers_of("ToolRetryMiddleware"):
        retry = outer.options.retry
        retried = set(agent.tools).intersection(agent.tools if outer.options.tools is None else outer.options.tools)
        if retry is None or retry.attempts < 2 or not retried:
            continue
        own = retried & {tool.name for tool in agent.user_tools} or retried
        for inner in agent.middleware[agent.middleware.index(outer) + 1 :]:
            if _retries_itself(inner, snapshot) or not own <= set(
                own if inner.options.tools is None else inner.options.tools
            ):
                continue
            verdicts = {handling(inner, snapshot, error) for error in retry.errors or [ANY_ERROR]}
            if "maybe" in verdicts and "never" not in verdicts:
                reason = f"`{inner.name}` may turn the errors into messages before `{outer.name}` can retry"
                yield Unsure(reason, at=inner.listed_at)
            elif verdicts == {"always"}:
                yield Finding(
                    f"`{inner.name}` turns the errors into messages before `{outer.name}` can retry",
                    at=inner.listed_at.labelled("this sees each error first"),
                    related=[
                        outer.listed_at.labelled("so this sees none"),
                        *([inner.definition.labelled("the handler")] if inner.definition else []),
                    ],
                    notes=[f"each call is tried once, not {retry.attempts} times"],
                    help=f"list `{inner.name}` before `{outer.name}`"
                    + ("" if retry.raises_at_the_end else ', and give the retry `on_failure="error"`'),
                    subject=inner.name,
                )
                break


def _retries_itself(layer: Middleware, snapshot: Snapshot) -> bool:
    calls = (call for hook in user_hooks(layer, snapshot) for call in hook.handler_calls())
    return any(call.is_in_loop for call in calls) or (
        layer.options.retry is not None and layer.options.retry.attempts > 1
    )
