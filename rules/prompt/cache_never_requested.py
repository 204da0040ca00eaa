"""Claude gets a large fixed prefix on every call, and is never asked to cache it.

## Why it matters
Claude caches only what a request marks. A deep agent sets the marks, and `create_agent` does not. Without them, each
step of a run pays the full price for the tools and the system prompt, where a cached read costs a tenth. The hint is
given from 4,096 tokens, which every Claude model can cache.

## Example
```python
create_agent("anthropic:claude-sonnet-4-6", tools, system_prompt=RUNBOOK)
```

## Use instead
```python
caching = AnthropicPromptCachingMiddleware()
create_agent("anthropic:claude-sonnet-4-6", tools, system_prompt=RUNBOOK, middleware=[caching])
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Request, Severity, Snapshot, Unsure, View, kit, rule
from stacklint.kit import occurrences, user_hooks

_LARGE = 4096
_FEWEST_CHARACTERS = 2 * _LARGE
"""Shorter texts are not counted, which spares most runs the tokenizer."""
_MARKS = ("cache_control", "cachePoint", "create_cache_point")
_ADVICE = {
    "anthropic": "add `AnthropicPromptCachingMiddleware()` to `middleware=`",
    "bedrock": "add langchain-aws's `BedrockPromptCachingMiddleware()` to `middleware=`",
    "vertex": 'pass a `SystemMessage` whose last block has `"cache_control": {"type": "ephemeral"}`',
}


@rule(Severity.INFO, needs=View.SENT)
def cache_never_requested(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    request = agent.request
    if not (request and request.call and request.wire) or request.wire.cache_marks:
        return
    host = request.call.host or ""
    if host not in _ADVICE or "claude" not in request.call.name or not _may_be_large_and_fixed(request):
        return
    # Such a middleware may wait for a number of messages.
    if any("Caching" in name and host in name.lower() for layer in agent.middleware for name in layer.lineage):
        return
    marks = list(occurrences(snapshot, *_MARKS))
    in_hooks = {value.node for hook in user_hooks(agent, snapshot) for value in hook.walk()} if marks else set()
    if any(mark.node in in_hooks for mark in marks) or (tokens := kit.agent_cost(agent).total) < _LARGE:
        return
    if marks or any(obstacle.event == "wrap_model_call" for obstacle in agent.probe.obstacles):
        yield Unsure(
            "this may set a cache mark in a real run", at=marks[0].line() if marks else agent.setting("middleware")
        )
        return
    yield Finding(
        f"`{request.call.name}` is never asked to cache its tools and system prompt",
        at=agent.place.labelled("its request has no cache mark"),
        notes=[f"each call pays in full for about {round(tokens, -2):,} tokens that do not change"],
        help=_ADVICE[host],
    )


def _may_be_large_and_fixed(request: Request) -> bool:
    tools = sum(len(tool.description) + len(str(tool.parameters)) for tool in request.tools)
    return len(request.system_prompt) + tools >= _FEWEST_CHARACTERS and request.second_system in (
        None,
        request.system_prompt,
    )
