"""A middleware is passed in `tools=`.

## Why it matters
The agent cannot be built, and the `ValueError` speaks of the tool decorator without a word about middleware. Hooks made
with decorators such as `@before_model` are middleware too.

## Example
```python
create_agent(model, tools=[lookup_order, TodoListMiddleware()])
```

## Use instead
```python
create_agent(model, tools=[lookup_order], middleware=[TodoListMiddleware()])
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, View, rule


@rule(Severity.ERROR, needs=View.DECLARED)
def middleware_as_tool(agent: Agent) -> Iterator[Finding]:
    for tool in agent.declared.tools:
        if tool.is_middleware:
            yield Finding(
                f"`{tool.name}` is a middleware, not a tool",
                at=(tool.argument or tool.place).labelled("passed in `tools=`"),
                related=[agent.place.argument("tools").labelled("every item here must be a tool")],
                help="move it to `middleware=`",
                explains_crash=not agent.assembled,
            )
