"""A `thread_limit` cannot count across turns, because the agent has no checkpointer.

## Why it matters
The count of a model or tool call limit lives in the thread's saved state. Without a checkpointer nothing is saved, so
it starts again at each invocation, and the limit is only a `run_limit`. Only the outermost graph needs the
checkpointer. As with `interrupt-no-checkpointer`, the rule is quiet about a graph that the LangGraph server runs, and
when a checkpointer may arrive through code that did not run.

## Example
```python
agent = create_agent(model, middleware=[ModelCallLimitMiddleware(thread_limit=3)])
```

## Use instead
```python
agent = create_agent(model, middleware=[ModelCallLimitMiddleware(thread_limit=3)], checkpointer=InMemorySaver())
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, Unsure, rule
from stacklint.kit import possible_supplier


@rule(Severity.WARNING)
def thread_limit_no_checkpointer(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    limits = [layer for layer in agent.middleware if layer.options.thread_limit]
    if not limits or agent.has_checkpointer or agent.served:
        return
    root = snapshot.root_of(agent)
    if excuse := possible_supplier("checkpointer", root, snapshot):
        yield from excuse.doubts
        return
    for layer in limits:
        yield Finding(
            f"the `thread_limit` of `{layer.name}` starts again at each invocation",
            at=layer.place.argument("thread_limit").labelled("this count is never saved"),
            related=[root.setting("checkpointer").labelled("no checkpointer")],
            help="use `run_limit`" + ("" if agent.parent_name else ", or pass `checkpointer=` to the outermost graph"),
            subject=layer.name,
        )
