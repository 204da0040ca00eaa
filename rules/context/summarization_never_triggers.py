"""A summarizer has no trigger that a conversation can reach.

## Why it matters
`SummarizationMiddleware` has no default trigger, and swallows keywords that it does not know. A trigger above the
model's window is no better: the provider rejects the request first. A fraction is taken of the *summarizing*
model's window, which may be far larger than the agent's. In a deep agent, such a summarizer also replaces the
built-in one that worked.

## Example
```python
create_agent("openai:gpt-4o", middleware=[SummarizationMiddleware("openai:gpt-4.1-mini", trigger=("fraction", 0.8))])
```

## Use instead
```python
create_agent("openai:gpt-4o", middleware=[SummarizationMiddleware("openai:gpt-4.1-mini", trigger=("tokens", 100_000))])
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Middleware, Severity, rule
from stacklint.kit import listed
from stacklint.snapshot.context import Summarizer

_USUAL_SHARE = 0.8


@rule(Severity.ERROR, supersedes=["summary-drops-history"])
def summarization_never_triggers(agent: Agent) -> Iterator[Finding]:
    window = agent.model.window if agent.model else None
    summarizers = agent.context.summarizers
    another_works = any(each.can_fire_within(window) for each in summarizers)
    for summarizer in summarizers:
        layer = agent.layer(summarizer.middleware)
        if layer is None or layer.origin == "default" or summarizer.can_fire_within(window):
            continue
        if summarizer.clauses and another_works:
            continue  # That one fires first, so no request overflows.
        if not summarizer.clauses and agent.layers_of("SummarizationToolMiddleware"):
            continue  # The model compacts the conversation when it sees fit.
        has_fallback = summarizer.guards_window and window is not None
        limit = f"{int(window * _USUAL_SHARE):_}" if window else "N"
        yield Finding(
            f"`{layer.name}` waits for more tokens than the model accepts"
            if summarizer.clauses
            else f"`{layer.name}` has no trigger",
            at=layer.place.argument("trigger").labelled(f"fires at {summarizer.trigger}")
            if summarizer.clauses
            else layer.place.labelled("no `trigger=`"),
            related=[layer.place.key(name).labelled("ignored") for name in summarizer.ignored_keywords],
            notes=list(_evidence(summarizer, layer, agent, has_fallback=has_fallback)),
            help=f'pass `trigger=("tokens", {limit})`',
            severity=Severity.WARNING if has_fallback or another_works else Severity.ERROR,
            subject=layer.name,
        )


def _evidence(summarizer: Summarizer, layer: Middleware, agent: Agent, *, has_fallback: bool) -> Iterator[str]:
    if summarizer.ignored_keywords:
        yield f"it takes no keyword {listed(summarizer.ignored_keywords, 'or')}, and drops what it does not know"
    if agent.model and agent.model.window:
        yield f"{agent.model.label} accepts {agent.model.window:,} tokens"
    if any(clause.fraction for clause in summarizer.clauses or ()):
        yield f"the fraction is taken of the summarizing model's window, which is {summarizer.window:,} tokens"
    if has_fallback:
        yield "it summarizes only as a last resort, when a request is about to overflow"
    elif layer.origin == "replacement":
        yield "it replaces the built-in summarizer, which had a trigger"
