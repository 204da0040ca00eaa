"""The model gets a system message with nothing in it.

## Why it matters
Since 0.7 deepagents has no base prompt of its own. An agent with no `system_prompt`, on a model with no built-in
profile, is told nothing about its job.

## Example
```python
create_deep_agent("openai:gpt-4.1", tools=[lookup_order])
```

## Use instead
```python
create_deep_agent("openai:gpt-4.1", tools=[lookup_order], system_prompt="You answer questions about orders.")
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Unsure, View, rule


@rule(Severity.INFO, needs=View.SENT)
def empty_system_prompt(agent: Agent) -> Iterator[Finding | Unsure]:
    # Without a prompt, `create_agent` sends no system message at all.
    sends_one = agent.kind != "plain" or agent.declared.system_prompt is not None
    if not sends_one or not agent.request or agent.request.system_prompt.strip():
        return
    if agent.probe.obstacles:
        yield Unsure("a middleware that could not be run may supply the prompt", at=agent.setting("middleware"))
    else:
        yield Finding(
            "this agent's system prompt is empty",
            at=agent.place.argument("system_prompt").labelled("nothing tells the model what its job is"),
            help="pass `system_prompt=`",
        )
