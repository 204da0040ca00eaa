"""Without `PatchToolCallsMiddleware`, an interrupted turn leaves a tool call with no result.

## Why it matters
When a run is cancelled between a tool call and its result, this middleware fills the gap on the next turn. Without it
the model is sent a call that was never answered, which the providers refuse.

## Example
```python
HarnessProfile(excluded_middleware=frozenset({"PatchToolCallsMiddleware"}))
```

## Use instead
Keep it. It adds nothing to the prompt, and does nothing while every call has its result.
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, rule

_PATCHER = "PatchToolCallsMiddleware"


@rule(Severity.WARNING)
def patch_tool_calls_excluded(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    # A subagent starts afresh with each task, so it has no history to repair.
    if agent.kind != "deep" or agent.layers_of(_PATCHER):
        return
    for registration in snapshot.profiles.behind(agent.profile_lookup):
        if _PATCHER in registration.profile.excluded_middleware.entries:
            yield Finding(
                f"`{_PATCHER}` is excluded, so an interrupted turn breaks the conversation",
                at=registration.field("excluded_middleware")
                .text(_PATCHER)
                .labelled("nothing answers a dangling tool call"),
                help="remove it from `excluded_middleware`",
            )
