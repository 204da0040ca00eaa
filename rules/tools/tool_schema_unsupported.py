"""A tool's arguments cannot be turned into a schema for the model.

## Why it matters
The agent is built without complaint, and its first model call raises. On a subagent that waits until the first
delegation. An argument must be something that JSON can express: an arbitrary class or a `Callable` is not. Gemini
also takes only strings in an enum.

## Example
```python
def sort_names(names: list[str], key: Callable = str.lower) -> str: ...
```

## Use instead
```python
def sort_names(names: list[str], key: Literal["alphabet", "length"] = "alphabet") -> str: ...
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Place, Severity, Tool, View, rule
from stacklint.kit import first_call, listed, route_note
from stacklint.snapshot import RefusedTool


@rule(Severity.ERROR, needs=View.SENT)
def tool_schema_unsupported(agent: Agent) -> Iterator[Finding]:
    assert agent.request
    for refused in agent.request.refused_tools:
        tool = agent.tools.get(refused.name)
        if not _is_converted(agent, refused) or (tool and not agent.owns(tool)):
            continue
        at, *others = _places(tool, refused) if tool else [_adder(agent, refused.name)]
        part = f"{listed(refused.parameters)} of " if refused.parameters else ""
        yield Finding(
            f"no schema can be made for {part}the tool `{refused.name}`",
            at=at,
            related=[*others, *(agent.passed_at(tool) if tool else ())],
            notes=[f"{first_call(agent)} raises {refused.crash.summary}", *route_note(agent, refused.name)],
            help=_next_step(refused),
            subject=refused.name,
        )


def _is_converted(agent: Agent, refused: RefusedTool) -> bool:
    """A tool that is hidden from the model does harm only if a middleware trips over it first."""
    crashes = {str(obstacle.crash) for obstacle in agent.probe.obstacles}
    return refused.name in agent.offered_tools or str(refused.crash) in crashes


def _places(tool: Tool, refused: RefusedTool) -> list[Place]:
    at_fault = [parameter.place for parameter in tool.parameters if parameter.name in refused.parameters]
    return [place.labelled("its type is not supported") for place in at_fault] or [tool.definition or tool.place]


def _adder(agent: Agent, name: str) -> Place:
    """The middleware that puts an unregistered tool in the request."""
    sent = agent.request.tool(name) if agent.request else None
    layer = agent.layer(sent.source) if sent else None
    return (layer.definition or layer.place) if layer else agent.place


def _next_step(refused: RefusedTool) -> str:
    if "enum" in refused.crash.message:
        return 'use strings in the enum, such as `Literal["1", "2"]`, or a plain `int`'
    return "take only JSON types or Pydantic models; keep other objects in a closure or in `runtime.context`"
