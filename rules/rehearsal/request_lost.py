"""A hook takes the user's latest request out of the conversation, or puts an earlier one after it.

## Why it matters
The model works on the last thing that the user said. A window over the latest messages loses that in a turn with many
tool calls, and the model goes on without its task. If an earlier question comes to stand last, it is answered again.
Nothing raises in either case.

## Example
```python
@wrap_model_call
def recent_only(request, handler):
    calls = [index for index, each in enumerate(request.messages) if each.type == "ai"]
    return handler(request.override(messages=request.messages[calls[-4] if len(calls) > 4 else 0 :]))
```

## Use instead
```python
@wrap_model_call
def recent_only(request, handler):
    questions = [index for index, each in enumerate(request.messages) if each.type == "human"]
    return handler(request.override(messages=request.messages[questions[-2:][0] :]))
```

## When it runs
With `--rehearse`, if a layer changes the messages, and only if the request survives without that layer. A request that
was shown to a summarizer counts as kept: what a real model makes of a `summary_prompt` is not judged.
"""

from collections.abc import Iterator

from stacklint import Finding, Severity, Snapshot, rule
from stacklint.kit import rehearsed_faults

_ADVICE = {
    "gone": "always keep the latest `HumanMessage`, or show it to the model that writes the summary",
    "moved": "work on the last `HumanMessage`; a message with a new id is added at the end of the thread",
}


@rule(Severity.WARNING)
def request_lost(snapshot: Snapshot) -> Iterator[Finding]:
    for agent, fault, notes in rehearsed_faults(snapshot, "lost"):
        yield Finding(
            str(fault),
            at=fault.place.labelled("this changes the messages"),
            notes=notes,
            help=_ADVICE[fault.cause],
            agent=agent,
            subject=fault.middleware,
        )
