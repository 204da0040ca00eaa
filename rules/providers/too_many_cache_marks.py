"""A request to Claude has more than four cache marks.

## Why it matters
Anthropic takes at most four `cache_control` marks, counted over the tools, the system prompt, the messages and the
request itself. A deep agent already uses three, and four with `memory`. One more, and every request draws a 400.

## Example
```python
policy = {"type": "text", "text": POLICY, "cache_control": {"type": "ephemeral"}}
create_deep_agent("anthropic:claude-sonnet-4-6", system_prompt=SystemMessage([policy]), memory=["/AGENTS.md"])
```

## Use instead
```python
create_deep_agent("anthropic:claude-sonnet-4-6", system_prompt=POLICY, memory=["/AGENTS.md"])
```
"""

from collections import Counter
from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, View, rule
from stacklint.kit import first_call, refusal_of


@rule(Severity.ERROR, needs=View.SENT, for_nodes=True)
def too_many_cache_marks(agent: Agent) -> Iterator[Finding]:
    marks = agent.request.wire.cache_marks if agent.request and agent.request.wire else ()
    refusal = refusal_of(agent, "cache-marks")
    if refusal is None or len(marks) <= refusal.limit:
        return
    own = [mark.place.text("cache_control").labelled("your mark") for mark in marks if mark.place]
    at, *others = dict.fromkeys(own) or [agent.place]
    sections = ", ".join(f"{count} in the {section}" for section, count in Counter(m.section for m in marks).items())
    defaults = len(marks) - len(own)
    yield Finding(
        f"the request has {len(marks)} cache marks, and {refusal.vendor} accepts at most {refusal.limit}",
        at=at,
        related=[*others, *([agent.place.key("memory").labelled("this adds one")] if _has_memory(agent) else [])],
        notes=[sections + (f"; deepagents adds {defaults}" if defaults else ""), f"{first_call(agent)} draws a 400"],
        help=f"remove {len(marks) - refusal.limit} of your own; a mark caches all that comes before it",
    )


def _has_memory(agent: Agent) -> bool:
    return "memory" in agent.declared.keys and bool(agent.layers_of("MemoryMiddleware"))
