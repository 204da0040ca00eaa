"""A tool with `return_direct` ends the run even when it fails, so its error is the agent's answer.

## Why it matters
`handle_tool_error`, and a wrapper that catches errors, hand the error to the model so that it can try again. But the
run ends after any result of a `return_direct` tool. The model never reads the error, and the user gets it as an answer.

## Example
```python
@tool(return_direct=True)
def order_status(order_id: str) -> str:
    raise ToolException("Unknown id. Look it up with find_order, and try again.")

order_status.handle_tool_error = True
```

## Use instead
Drop `return_direct`. Or word the error for the user, with a text or a function as `handle_tool_error`.

## When it runs
With `--rehearse`, for up to three such tools of a root agent.
"""

from collections.abc import Iterator

from stacklint import Finding, Severity, Snapshot, rule
from stacklint.kit import rehearsed_faults


@rule(Severity.WARNING)
def error_becomes_answer(snapshot: Snapshot) -> Iterator[Finding]:
    for agent, fault, notes in rehearsed_faults(snapshot, "error"):
        yield Finding(
            str(fault),
            at=fault.place.labelled("it has `return_direct`"),
            notes=[f"`{fault.middleware}` makes a result of the error, and the model is not called again", *notes],
            help="drop `return_direct`, or word the error for the user with a function as `handle_tool_error`",
            agent=agent,
            subject=fault.subject,
        )
