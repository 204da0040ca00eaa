"""A tool's arguments cannot be turned into a schema for the model.

## Why it matters
The agent is built without complaint, and its first model call raises. On a subagent that waits until the first
delegation. An argument must be something that JSON can express: an arbitrary class or a `Callable` is not. Gemini
also takes only strings in an enum. Claude takes no `anyOf`, `oneOf` or `allOf` at the top of a schema. Its client
drops a tool with one of the first two, with only a warning. It sends one with `allOf`, and every request is refused.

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

from stacklint import Agent, Finding, Place, Request, Severity, Tool, View, rule
from stacklint.kit import first_call, listed, refusal_of, route_note
from stacklint.snapshot.request import RefusedTool


@rule(Severity.ERROR, needs=View.SENT, for_nodes=True)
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
    yield from _unions_at_the_top(agent, agent.request)


def _unions_at_the_top(agent: Agent, request: Request) -> Iterator[Finding]:
    dropped = request.wire.dropped_tools if request.wire else {}
    # The client drops such a tool whatever the host. One that it sends is refused by Anthropic.
    sent = request.tools if request.wire and refusal_of(agent, "top-level-union") else ()
    for name, schema in (dropped | {tool.name: tool.parameters for tool in sent}).items():
        keyword, tool = (
            next((each for each in ("anyOf", "oneOf", "allOf") if each in schema), None),
            agent.tools.get(name),
        )
        if keyword and tool:
            yield Finding(
                f"the tool `{name}` has `{keyword}` at the top of its schema, which Claude does not take",
                at=(tool.definition or tool.place).labelled("this tool"),
                related=[tool.place.argument("args_schema").labelled("its schema"), *agent.passed_at(tool)],
                notes=[
                    "the client drops the tool, so the model never sees it" if name in dropped else "it draws a 400",
                    *route_note(agent, name),
                ],
                help="merge the parts of the `allOf` into one object"
                if keyword == "allOf"
                else f"move the `{keyword}` into a property, or make the arguments optional and check them in the tool",
                subject=name,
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
