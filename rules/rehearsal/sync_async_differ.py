"""The agent does something else under `ainvoke` than under `invoke`, or when it is streamed.

## Why it matters
Each hook has a sync and an async twin, and a run uses only one. So do the methods of a backend and of a model. A change
that is made to one twin, or an override of only one, passes a sync test and is missing on a server, which runs async.
Likewise, a model that overrides `_generate` is bypassed when its tokens are streamed.

## Example
```python
def wrap_model_call(self, request, handler):
    return handler(without_admin_tools(request))

async def awrap_model_call(self, request, handler):
    return await handler(request)
```

## Use instead
```python
async def awrap_model_call(self, request, handler):
    return await handler(without_admin_tools(request))
```

## When it runs
With `--rehearse`. Twins that are worded differently are played in both ways, and the requests, tool calls and pauses
are compared. It stays quiet if the project runs the agent only in the way that does more. An override of one twin of a
stock class is read from the class, and reported if the project is seen to run the agent in the other way.
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, rule
from stacklint.kit import Runs, calls_on, ingredients, rehearsed_faults, runs_of


@rule(Severity.WARNING)
def sync_async_differ(snapshot: Snapshot) -> Iterator[Finding]:
    for agent, fault, notes in rehearsed_faults(snapshot, "twins"):
        used = {"sync": runs_of(agent, snapshot, "sync"), "async": runs_of(agent, snapshot, "async")}
        lacking = used.get(fault.subject) or _streams(agent, snapshot, fault.subject)
        if lacking or (fault.hook and bool(used["sync"]) == bool(used["async"])):
            yield Finding(
                str(fault),
                at=fault.place.labelled("this twin does not") if fault.hook else fault.place,
                related=[*fault.related, *(lacking.places if lacking else ())],
                notes=[*(lacking.notes if lacking else ()), *(notes if fault.hook else ())],
                help="move the work into one method that both twins call"
                if fault.hook
                else f"override `{fault.cause}` as well",
                agent=agent,
                subject=fault.middleware,
            )


def _streams(agent: Agent, snapshot: Snapshot, mode: str) -> Runs | None:
    """The evidence that the model is asked for its reply in pieces."""
    if mode == "always":
        return Runs((), ("the model has `streaming=True`",))
    root = snapshot.root_of(agent)
    for method in calls_on(root, snapshot, "stream", "astream", "astream_events") if mode == "streamed" else ():
        given = method.at(method.parent).argument("stream_mode")
        has_messages = given and any("messages" in part.strings() for part in ingredients(given))
        if has_messages or getattr(method.node, "attr", "") == "astream_events":
            return Runs((method.place("its tokens are streamed here"),), ())
    return None
