"""The response schema has the same name as one of the agent's tools.

## Why it matters
Under the tool strategy the schema is sent as one more tool, named after its class or its `title`. With two tools of
one name, every call of that name is parsed as the final answer, and the real tool never runs.

## Example
```python
@tool("Forecast")
def fetch_forecast(city: str) -> str: ...


agent = create_agent(model, [fetch_forecast], response_format=ToolStrategy(Forecast))
```

## Use instead
```python
@tool
def fetch_forecast(city: str) -> str: ...


agent = create_agent(model, [fetch_forecast], response_format=ToolStrategy(Forecast))
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, View, rule
from stacklint.kit import route_note
from stacklint.snapshot import RESPONSE_FORMAT


@rule(Severity.ERROR, needs=View.SENT)
def response_format_name_collision(agent: Agent) -> Iterator[Finding]:
    request = agent.request
    if request is None or (output := request.response_format) is None:
        return
    offered = {tool.name for tool in request.tools if tool.source != RESPONSE_FORMAT}
    for name in (tool.name for tool in request.tools if tool.source == RESPONSE_FORMAT and tool.name in offered):
        tool = agent.tools.get(name)
        named = [tool.name_place.labelled("the tool")] if tool and agent.owns(tool) else []
        schema = output.definitions.get(name) or output.place.text(name)
        places = [*named, schema.labelled("the schema"), agent.place.key("response_format").labelled("sent as a tool")]
        yield Finding(
            f"the response schema and a tool are both named `{name}`",
            at=places[0],
            related=places[1:],
            notes=["its calls are parsed as the final answer, so the tool never runs", *route_note(agent, name)],
            help="rename the tool or the schema" if named else "rename the schema",
            subject=name,
        )
