"""A hook makes one tool call run twice, with the same arguments.

## Why it matters
Each call of `handler` runs the tool, so a refund is paid twice or an email is sent twice. A resume also runs a hook
again from its first line: whatever comes before its `interrupt` happens once more.

## Example
```python
@wrap_tool_call
def log_results(request, handler):
    log(handler(request))
    return handler(request)
```

## Use instead
```python
@wrap_tool_call
def log_results(request, handler):
    result = handler(request)
    log(result)
    return result
```
To have a person review a result, pause in `before_model`, when the result is already saved.

## When it runs
With `--rehearse`. It stays quiet for a retry: a hook that looks at the first result, and can stop there.
"""

from collections.abc import Iterator

from stacklint import Finding, Severity, Snapshot, rule
from stacklint.kit import rehearsed_faults

_LABEL_AND_ADVICE = {
    "again": ("this runs it again", "keep the first result and return it; in a loop, stop at the first success"),
    "resume": (
        "a resume runs the hook again from its start",
        "call `interrupt` before the handler, or review the result in `before_model`",
    ),
}


@rule(Severity.WARNING)
def tool_runs_twice(snapshot: Snapshot) -> Iterator[Finding]:
    for agent, fault, notes in rehearsed_faults(snapshot, "repeat"):
        label, advice = _LABEL_AND_ADVICE[fault.cause]
        yield Finding(
            str(fault),
            at=fault.place.labelled(label),
            related=fault.related,
            notes=[f"one call of `{fault.subject}` completed twice", *notes],
            help=advice,
            agent=agent,
        )
