"""A one-hour cache mark comes after a five-minute one.

## Why it matters
Anthropic reads the tools, the system prompt, the messages and then the request's own mark, and refuses a longer
lifetime after a shorter one with a 400. A mark without `ttl` lasts five minutes. So do those that deepagents adds, and
the first of these is on the tools, before any of yours.

## Example
```python
manual = {"type": "text", "text": MANUAL, "cache_control": {"type": "ephemeral", "ttl": "1h"}}
create_deep_agent("anthropic:claude-sonnet-4-6", system_prompt=SystemMessage([manual]))
```

## Use instead
```python
create_deep_agent(
    "anthropic:claude-sonnet-4-6", system_prompt=MANUAL, middleware=[AnthropicPromptCachingMiddleware(ttl="1h")]
)
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, View, rule
from stacklint.kit import first_call, refusal_of


@rule(Severity.ERROR, needs=View.SENT, for_nodes=True)
def cache_ttl_out_of_order(agent: Agent) -> Iterator[Finding]:
    marks = agent.request.wire.cache_marks if agent.request and agent.request.wire else ()
    short = next((mark for mark in marks if mark.ttl == "5m"), None)
    long = short and next((mark for mark in marks[marks.index(short) :] if mark.ttl == "1h"), None)
    if short and long and refusal_of(agent, "cache-order"):
        yield Finding(
            "a `1h` cache mark comes after a `5m` one",
            at=(long.place or agent.place).text("1h").labelled(f"one hour, in the {long.section}"),
            related=[short.place.text("cache_control").labelled("five minutes")] if short.place else [],
            notes=[
                f"{'your' if short.place else 'a default middleware puts the'} `5m` mark in the {short.section}"
                + (" is read first" if short.place else ", which is read first"),
                f"{first_call(agent)} draws a 400",
            ],
            help="use one lifetime for all marks",
        )
