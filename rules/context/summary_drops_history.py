"""A summarizer reads only the last 4,000 tokens of the history that it removes.

## Why it matters
`trim_tokens_to_summarize` is 4,000 by default, whatever the trigger. All that comes before those tokens is removed
unread, the user's first request among it. And the part that is read must start with a user's message. After a long run
of tools there is none, and the whole summary is "Previous conversation was too long to summarize."

The hint is given if the trigger lets at least twice as much pile up. A trigger that counts only messages is not judged.
The summarizer that a deep agent has by default reads everything.

## Example
```python
SummarizationMiddleware(model, trigger=("tokens", 100_000))
```

## Use instead
```python
SummarizationMiddleware(model, trigger=("tokens", 100_000), trim_tokens_to_summarize=None)
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Fix, Severity, rule


@rule(Severity.INFO)
def summary_drops_history(agent: Agent) -> Iterator[Finding]:
    for summarizer in agent.context.summarizers:
        layer, read = agent.layer(summarizer.middleware), summarizer.default_trim
        if layer is None or read is None or summarizer.stock or summarizer.has_own_test:
            continue
        triggers = [clause.tokens for clause in summarizer.clauses or () if clause.tokens]
        if not triggers or min(triggers) - summarizer.kept_tokens < 2 * read:
            continue
        yield Finding(
            f"`{layer.name}` fires at {min(triggers):,} tokens, and reads only the last {read:,} of what it removes",
            at=layer.place.labelled("no `trim_tokens_to_summarize=`"),
            notes=["the rest is only saved to a file" if summarizer.saves_history else "the rest is lost unread"],
            help="pass `trim_tokens_to_summarize=None`, or a limit that fits the summarizing model",
            subject=layer.name,
            # The summary then costs more, and may not fit a smaller model.
            fix=Fix("summarize all of it").add_argument(layer.place, "trim_tokens_to_summarize", "None"),
        )
