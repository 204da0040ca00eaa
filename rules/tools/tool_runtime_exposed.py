"""A parameter that LangChain should fill is shown to the model as an argument.

## Why it matters
LangChain hides a parameter only if its annotation is exactly one that it knows. A bare `runtime` or `tool_call_id`
is put in the schema, so the model makes up a value. Wrapping the type in `Optional` is worse: `ToolRuntime | None`
crashes the first model call, and `RunnableConfig | None` always arrives as `None`.

## Example
```python
def count_turns(label: str, runtime: ToolRuntime | None = None) -> str: ...
```

## Use instead
```python
def count_turns(label: str, runtime: ToolRuntime) -> str: ...
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, rule
from stacklint.kit import first_call, route_note
from stacklint.snapshot.tool import Parameter

_HIDDEN_FORMS = {
    "ToolRuntime": "ToolRuntime",
    "Runtime": "ToolRuntime",
    "RunnableConfig": "RunnableConfig",
    "InjectedToolCallId": "Annotated[str, InjectedToolCallId]",
    "InjectedState": "Annotated[dict, InjectedState]",
    "AgentState": "Annotated[dict, InjectedState]",
    "InjectedStore": "Annotated[BaseStore, InjectedStore]",
    "BaseStore": "Annotated[BaseStore, InjectedStore]",
}


@rule(Severity.WARNING, supersedes=["tool-schema-unsupported"], for_nodes=True)
def tool_runtime_exposed(agent: Agent) -> Iterator[Finding]:
    refusals = {refused.name: refused for refused in agent.request.refused_tools} if agent.request else {}
    for tool in agent.user_tools:
        for parameter in tool.parameters:
            meant = _meant_type(parameter) if parameter.shown_as else None
            if meant not in _HIDDEN_FORMS:
                continue
            refused = refusals.get(tool.name)
            crash = refused.crash if refused and parameter.name in refused.parameters else None
            effect = f"{first_call(agent)} raises {crash.summary}" if crash else _effect(parameter, meant)
            yield Finding(
                f"`{parameter.name}` of the tool `{tool.name}` is treated as an argument for the model to fill",
                at=parameter.place,
                notes=[effect, *route_note(agent, tool.name)],
                help=_next_step(parameter, meant),
                severity=Severity.ERROR if crash or parameter.optional else None,
                # Only a parameter that crashes explains why the tool has no schema.
                subject=tool.name if crash else f"{tool.name}.{parameter.name}",
            )


def _meant_type(parameter: Parameter) -> str | None:
    """What the user wants LangChain to pass."""
    if parameter.framework_type == "RunnableConfig" and not parameter.optional:
        return None
    if parameter.framework_type:
        return parameter.framework_type
    if parameter.name == "tool_call_id":
        return "InjectedToolCallId"
    return "ToolRuntime" if parameter.name == "runtime" and not parameter.typed else None


def _effect(parameter: Parameter, meant: str) -> str:
    if meant == "RunnableConfig":
        return "the tool never gets the run's config"
    if meant == "InjectedToolCallId":
        return "the tool gets an id that the model made up, not the id of the call"
    return f"the schema that the model gets lists `{parameter.name}`"


def _next_step(parameter: Parameter, meant: str) -> str:
    exactly = f"`{parameter.name}: {_HIDDEN_FORMS[meant]}`"
    return f"annotate it as exactly {exactly}" + (", without `Optional` or `| None`" if parameter.optional else "")
