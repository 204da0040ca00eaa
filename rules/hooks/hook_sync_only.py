"""A wrapper exists only for sync runs, but the agent is run async.

## Why it matters
`ainvoke`, `astream` and the LangGraph server use `awrap_model_call` and `awrap_tool_call`, and never fall back on
the sync method: they raise `NotImplementedError`. With a tool wrapper that happens only at the first tool call.
State hooks such as `before_model`, and `@dynamic_prompt`, work both ways. Where nothing shows how the agent is
run, this rule stays quiet.

## Example
```python
class Cool(AgentMiddleware):
    def wrap_model_call(self, request, handler):
        return handler(request.override(model_settings={"temperature": 0}))


await agent.ainvoke(question)
```

## Use instead
```python
class Cool(AgentMiddleware):
    def wrap_model_call(self, request, handler):
        return handler(request.override(model_settings={"temperature": 0}))

    async def awrap_model_call(self, request, handler):
        return await handler(request.override(model_settings={"temperature": 0}))
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, rule
from stacklint.kit import runs_of


@rule(Severity.ERROR)
def hook_sync_only(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    for layer, hook in ((each, own) for each in agent.middleware for own in each.hooks if own.is_wrapper):
        if hook.is_async or (hook.event == "wrap_tool_call" and not agent.tools):
            continue
        if hook.function and layer.lacks_twin(hook) and (runs := runs_of(agent, snapshot, "async")):
            call = "tool call" if hook.event == "wrap_tool_call" else "model call"
            yield Finding(
                f"`{layer.name}` has no `a{hook.name}`, but the agent is run async",
                at=hook.function.definition.labelled("only sync runs use this"),
                related=runs.places,
                notes=[*runs.notes, f"the first {call} raises NotImplementedError"],
                help=f"make it `async def` and await the handler; for both modes, write a class with `a{hook.name}` too"
                if hook.decorator
                else f"add `async def a{hook.name}`, which awaits the handler",
                subject=layer.name,
            )
