"""A hook offers the model a tool that the agent cannot run.

## Why it matters
`request.override(tools=...)` changes only what the model is told. The agent runs the tools that it was built with. If
no middleware wraps tool calls, the first request raises `ValueError`. Otherwise each call is answered with "is not a
valid tool".

## Example
```python
class Plugins(AgentMiddleware):
    def wrap_model_call(self, request, handler):
        return handler(request.override(tools=[*request.tools, weather]))
```

## Use instead
```python
class Plugins(AgentMiddleware):
    tools = [weather]
```
For a tool that is known only at run time, also pass it on in `wrap_tool_call`, with `request.override(tool=...)`.

## When it runs
With `--rehearse`. It stays quiet if a hook answers the call itself, or pauses before it.
"""

from collections.abc import Iterator

from stacklint import Finding, Severity, Snapshot, rule
from stacklint.kit import rehearsed_faults

_EFFECTS = {"request": "the request raises `ValueError`", "call": "the model is told that it is not a valid tool"}


@rule(Severity.ERROR)
def offered_tool_cannot_run(snapshot: Snapshot) -> Iterator[Finding]:
    for agent, fault, notes in rehearsed_faults(snapshot, "unrunnable"):
        yield Finding(
            str(fault),
            at=fault.place.labelled("this only tells the model of it"),
            notes=[_EFFECTS[fault.cause], *notes],
            help="list it in the agent's or the middleware's `tools`; "
            "or supply it in `wrap_tool_call`, with `request.override(tool=...)`",
            agent=agent,
            subject=fault.subject,
        )
