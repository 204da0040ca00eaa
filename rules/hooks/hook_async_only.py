"""A hook exists only for async runs, but the agent is run sync.

## Why it matters
`invoke` and `stream` cannot run a coroutine. They raise as soon as they reach an async hook that has no sync twin,
whether it is a wrapper or a state hook such as `abefore_model`. Where nothing shows how the agent is run, this rule
stays quiet.

## Example
```python
@before_model
async def pace(state, runtime):
    await asyncio.sleep(1)


agent.invoke(question)
```

## Use instead
```python
@before_model
def pace(state, runtime):
    time.sleep(1)
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, rule
from stacklint.kit import runs_of


@rule(Severity.ERROR)
def hook_async_only(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    for layer, hook in ((each, own) for each in agent.middleware for own in each.hooks):
        is_idle = hook.event == "wrap_tool_call" and not agent.tools
        if not hook.function or not hook.is_async or not layer.lacks_twin(hook) or is_idle:
            continue
        if runs := runs_of(agent, snapshot, "sync"):
            error = "NotImplementedError" if hook.is_wrapper else "TypeError"
            remedy = "make it a plain `def`" if hook.decorator else f"add `def {hook.event}`"
            yield Finding(
                f"`{layer.name}` has no sync `{hook.event}`, but the agent is run sync",
                at=hook.function.definition.labelled("only async runs can use this"),
                related=runs.places,
                notes=[*runs.notes, f"the run raises {error} when it reaches this hook"],
                help=f"{remedy}, or run the agent with `ainvoke` or `astream`",
                subject=layer.name,
            )
