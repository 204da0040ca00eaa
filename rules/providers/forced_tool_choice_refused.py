"""The request forces a tool call, which this model refuses.

## Why it matters
`ToolStrategy` works by forcing the model to call a tool, and a hook may set `tool_choice` to the same end. Claude
Opus 5.5 and other recent Claude models answer that with a 400. So does Meta's API. DeepSeek, Moonshot and DashScope
do while the model is thinking, which DeepSeek V4 and Kimi K2.5 and K2.6 do by default.
See [what providers refuse](../providers.md).

## Example
```python
create_agent("anthropic:claude-opus-5-5", response_format=ToolStrategy(Triage))
```

## Use instead
```python
create_agent("anthropic:claude-opus-5-5", response_format=Triage)
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, Unsure, View, rule
from stacklint.kit import first_call, possible_override, refusal_of, setting_place


@rule(Severity.ERROR, needs=View.SENT, for_nodes=True)
def forced_tool_choice_refused(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    request = agent.request
    if not (request and request.call and request.wire and request.wire.forces_tool):
        return
    if (refusal := refusal_of(agent, "tool_choice")) is None:
        return
    if excuse := possible_override(agent, snapshot):
        yield from excuse.doubts
        return
    output = request.response_format if request.response_strategy == "tool" else None
    if output and "response_format" not in request.call.setters:
        at = output.place
    else:
        at = setting_place(agent, snapshot, "response_format" if output else "tool_choice")
    if refusal.while_thinking:
        switch = '"enable_thinking": False' if refusal.vendor == "DashScope" else '"thinking": {"type": "disabled"}'
        advice = f"turn thinking off: `extra_body={{{switch}}}`"
    elif output and not refusal.models:
        advice = "wrap the schema in `ProviderStrategy`"
    elif output and not output.automatic:
        advice = "pass the bare schema, without `ToolStrategy`"
    elif output:
        advice = "wrap the schema in `ProviderStrategy`, or upgrade the model's client"
    else:
        advice = 'leave `tool_choice` at "auto", and ask for the tool in the prompt'
    yield Finding(
        f"`{request.call.name}` refuses a forced tool call{' while it is thinking' if refusal.while_thinking else ''}",
        at=at.labelled("this forces a tool"),
        related=[request.call.place.labelled("the model")],
        notes=[f"{first_call(agent)} draws a 400"],
        help=advice,
    )
