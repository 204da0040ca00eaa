"""Excluding a default also removes the tuned copy that you passed in its place.

## Why it matters
Exclusions are applied after your middleware has been added, by name and by class. If yours has the default's name or
class, both go, and the agent has no summarizing, or no caching, at all.

## Example
```python
register_harness_profile("anthropic", HarnessProfile(excluded_middleware={"AnthropicPromptCachingMiddleware"}))
create_deep_agent(model, middleware=[AnthropicPromptCachingMiddleware(ttl="1h")])
```

## Use instead
From deepagents 0.7 on, a middleware replaces the default of the same name, so drop the exclusion.
```python
create_deep_agent(model, middleware=[AnthropicPromptCachingMiddleware(ttl="1h")])
```
Before 0.7, keep the exclusion and pass a subclass, which has a name of its own.
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, View, rule
from stacklint.snapshot.profile import OPTIONAL_DEFAULTS


@rule(Severity.ERROR, needs=View.DECLARED, supersedes=["patch-tool-calls-excluded", "excluded-middleware-invalid"])
def own_middleware_excluded(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    crash = snapshot.crash
    # Before 0.7, two classes under one excluded name raise.
    refused = not agent.assembled and crash is not None and "matched multiple distinct" in crash.message
    defaults = OPTIONAL_DEFAULTS if snapshot.replaces_by_name else (*OPTIONAL_DEFAULTS, "TodoListMiddleware")
    for own in agent.declared.middleware:
        is_gone = agent.layer(own.name) is None if agent.assembled else refused
        if own.name not in defaults or not is_gone:
            continue
        for registration in snapshot.profiles.behind(agent.profile_lookup):
            if not {own.name, own.lineage[0]}.isdisjoint(registration.profile.excluded_middleware.entries):
                yield Finding(
                    f"this exclusion removes your own `{own.name}` together with the default",
                    at=registration.field("excluded_middleware").labelled("it matches both"),
                    related=[own.listed_at.labelled("this is not in the stack")],
                    help="drop the exclusion: yours replaces the default by name"
                    if snapshot.replaces_by_name
                    else "pass a subclass, which has a name of its own",
                    explains_crash=refused,
                )
