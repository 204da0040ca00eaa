"""A second summarizer runs beside the built-in one, which fires first.

## Why it matters
A deep agent always has a summarizer. It fires at 85% of the model's window, or at 170,000 tokens if the window is
unknown. One of another name is added beside it, so a higher trigger, and the prompt and model that go with it,
never take effect.

A trigger that is clearly lower works, and is not reported. One that is only just lower, or that counts many
messages, is reported as advice: the built-in one can still come first.

## Example
```python
class LateSummary(SummarizationMiddleware):
    pass


create_deep_agent(model, middleware=[LateSummary(model, trigger=("tokens", 400_000))])
```

## Use instead
From deepagents 0.7, a middleware of the same name replaces the built-in one. Before that, exclude it in a harness
profile.

```python
create_deep_agent(model, middleware=[SummarizationMiddleware(model, trigger=("tokens", 400_000))])
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, rule
from stacklint.snapshot.context import Clause

_MARGIN = 0.9
"""The built-in summarizer counts the system prompt and the tools too, so it wins a close race."""
_TOKENS_PER_MESSAGE = 1000
"""An ordinary size for a tool's result."""


@rule(Severity.WARNING, supersedes=["subclass-appended", "summary-drops-history"])
def summarization_stacked(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    layers = [(each, layer) for each in agent.context.summarizers if (layer := agent.layer(each.middleware))]
    built_in = next((each for each, layer in layers if layer.origin == "default"), None)
    if built_in is None or not built_in.clauses or not (limit := built_in.clauses[0].tokens):
        return
    for own, layer in layers:
        if own is built_in or not own.clauses or min(map(_size, own.clauses)) < limit * _MARGIN:
            continue
        always_later = all((clause.tokens or 0) >= limit for clause in own.clauses)
        can_replace = snapshot.replaces_by_name and layer.origin == "user"
        named = layer.definition.member("name") if layer.definition else layer.place
        yield Finding(
            f"the built-in summarizer {'fires' if always_later else 'can fire'} before `{layer.name}`",
            at=named.labelled(f"its name is {layer.name!r}, so it replaces nothing"),
            related=[
                layer.place.argument("trigger").labelled(f"waits for {own.trigger}"),
                layer.listed_at.labelled("added here"),
            ],
            notes=[f"the built-in one fires at {built_in.trigger}"],
            help=f'set `name = "{built_in.middleware}"` on the class'
            if can_replace
            else f'add "{built_in.middleware}" to `excluded_middleware` in the model\'s harness profile',
            severity=Severity.WARNING if always_later else Severity.INFO,
            subject=layer.name,
        )


def _size(clause: Clause) -> int:
    """About how long the conversation is, in tokens, when the clause is met."""
    return max(clause.tokens or 0, (clause.messages or 0) * _TOKENS_PER_MESSAGE)
