"""Less of a conversation's input can be read from the provider's cache than the budget demands.

## Why it matters
A token that is read from the cache costs as little as a tenth of the usual price. One changing line in the prompt keeps
all that follows it from being read, and nothing fails: only the bill rises. The rule is off until you set
`min-cached-share`.

## Example
```toml
[tool.stacklint]
min-cached-share = 0.8
```
```python
@dynamic_prompt
def with_clock(request):
    return f"{request.system_prompt} It is now {datetime.now():%H:%M:%S}."
```

## Use instead
```python
@dynamic_prompt
def with_date(request):
    return f"{request.system_prompt} Today is {date.today()}."
```

## When it runs
With the setting, `check` plays the conversation of `stacklint tokens --rehearse`, which shows each request.
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, Unsure, View, rule


@rule(Severity.ERROR, needs=View.SENT)
def cached_share_too_low(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    if (least := snapshot.budget.of(agent).min_cached_share) is None:
        return
    # Only a project with a budget pays for loading a tokenizer.
    from stacklint.kit import conversation_of, shortfall

    conversation = conversation_of(snapshot.root_of(agent))
    if conversation is None or not conversation.has_share(agent.route):
        yield Unsure("its conversation was not rehearsed in full, so its cached share is not known", at=agent.place)
    elif short := shortfall(conversation, agent.route, least):
        breaker = conversation.breaker_of(agent.route)
        layer = agent.layer(breaker.middleware or "") if breaker else None
        yield Finding(
            short.message(agent.route_to()),
            at=(layer.definition or layer.listed_at).labelled("this breaks the cache") if layer else agent.place,
            notes=list(conversation.causes(agent.route)),
            help="run `stacklint tokens --rehearse` to see each request, or lower `min-cached-share`",
            subject=agent.name,
        )
