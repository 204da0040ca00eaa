"""A tool's argument has a name that LangChain uses for itself.

## Why it matters
The schema looks right, but the model's value never reaches the function.

| name | what happens |
|---|---|
| `config`, `run_manager` | LangChain keeps the value: a `TypeError`, or always the default |
| `args`, `kwargs` | it is renamed to `v__args` or `v__kwargs`: a `TypeError` |
| `runtime` | it is overwritten with a `ToolRuntime`, and every call fails |
| `callbacks` | it is overwritten with a callback manager |
| `self` | a `TypeError` |
| `_anything` | it is left out of the schema: a `TypeError` |

## Example
```python
def check_settings(config: str) -> str: ...
```

## Use instead
```python
def check_settings(config_text: str) -> str: ...
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Tool, rule
from stacklint.kit import route_note
from stacklint.snapshot.tool import Parameter

_RAISES = "a call raises `TypeError`"


@rule(Severity.ERROR, for_nodes=True)
def tool_reserved_arg(agent: Agent) -> Iterator[Finding]:
    for tool in agent.user_tools:
        for parameter in tool.parameters:
            if parameter.framework_type is None and (effect := _effect(tool, parameter)):
                yield Finding(
                    f"the tool `{tool.name}` cannot take an argument named `{parameter.name}`",
                    at=parameter.place,
                    notes=[effect, *route_note(agent, tool.name)],
                    help=_next_step(parameter),
                    subject=tool.name,
                )


def _effect(tool: Tool, parameter: Parameter) -> str | None:
    name, shown_as = parameter.name, parameter.shown_as
    unfilled = _RAISES if parameter.required else "the tool never gets a value for it"
    match name:
        case _ if shown_as not in (None, name):
            return f"the model is asked for `{shown_as}` instead, so {_RAISES}"
        case "config" if shown_as and not tool.is_class:
            return f"LangChain keeps `config` for itself, so {unfilled}"
        case "runtime" if shown_as and parameter.typed:
            return "LangChain overwrites the model's value with a `ToolRuntime` object"
        case "self" if shown_as:
            return f"the model is asked for `self`, and {_RAISES}"
        case "run_manager" if tool.is_class:
            return "LangChain passes a callback manager in its place" if parameter.typed else None
        case "run_manager" if parameter.typed or parameter.required:
            return f"LangChain keeps `run_manager` for itself, so {unfilled}"
        case "callbacks" if parameter.typed and parameter.in_signature and not tool.is_class:
            return "LangChain passes a callback manager in its place"
        case _ if (name.startswith("_") or (name == "callbacks" and tool.is_class)) and not shown_as:
            return f"it is left out of the schema, so {_RAISES}" if parameter.required else None
    return None


def _next_step(parameter: Parameter) -> str:
    if parameter.name == "self" and not parameter.typed:
        return "remove `@tool` from the method, and pass the bound method: `tools=[instance.method]`"
    if parameter.name == "config":
        return "rename it; or, if it is meant to be the run's config, annotate it as `RunnableConfig`"
    return "drop the leading underscore" if parameter.name.startswith("_") else "rename the argument"
