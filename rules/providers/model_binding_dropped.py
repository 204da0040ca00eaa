"""What was bound to the model is lost, because the agent binds its own tools.

## Why it matters
An agent with tools calls `bind_tools` for each request, which starts again from the plain model. Whatever an earlier
`bind` or `bind_tools` gave it, such as `parallel_tool_calls=False`, `max_tokens` or a provider's own tool, never
reaches the provider. The same holds for a model that a hook hands on.

## Example
```python
model = ChatOpenAI(model="gpt-4.1").bind_tools([move_arm], parallel_tool_calls=False)
create_agent(model, [move_arm])
```

## Use instead
```python
model = ChatOpenAI(model="gpt-4.1", model_kwargs={"parallel_tool_calls": False})
create_agent(model, [move_arm])
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, View, rule
from stacklint.kit import listed, setting_place, user_hooks


@rule(Severity.WARNING, needs=View.SENT)
def model_binding_dropped(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    if agent.request is None or (call := agent.request.call) is None:
        return
    # A tool that the agent has, and that a hook hides from this request, is not lost.
    tools = [name for name in call.lost_tools if name not in agent.tools]
    if not (call.lost_arguments or tools):
        return
    layer = agent.layer(call.setters.get("model", ""))
    hooks = user_hooks(layer, snapshot) if layer else ()
    bindings = [value for hook in hooks for value in hook.walk() if value.called() in ("bind", "bind_tools")]
    at = setting_place(agent, snapshot, "model") if layer else agent.place.argument("model")
    where = "in `request.override(model_settings=...)`" if layer else "to the model's constructor"
    steps = [f"give the settings {where}"] * bool(call.lost_arguments) + ["list the tools in `tools=`"] * bool(tools)
    yield Finding(
        f"the request lacks {listed([*call.lost_arguments, *tools])}, which the model was bound to",
        at=at.labelled("this binding is dropped"),
        related=[binding.place("bound here") for binding in bindings[:1]],
        notes=["the agent calls `bind_tools`, which starts again from the plain model"],
        help=", and ".join(steps),
    )
