"""A tool has a blank description.

## Why it matters
The description is all that the model knows about when to call a tool. A blank one is sent as it is, or worse: for a
`BaseTool` subclass, LangChain sends the docstring of its own `_run` method, which is about callback managers.

## Example
```python
lookup = StructuredTool.from_function(lookup_order, description="")
```

## Use instead
```python
lookup = StructuredTool.from_function(lookup_order, description="Return the shipping status of an order.")
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, rule
from stacklint.kit import route_note


@rule(Severity.WARNING, for_nodes=True)
def tool_no_description(agent: Agent) -> Iterator[Finding]:
    for tool in agent.user_tools:
        if tool.description.strip():
            continue
        sent = agent.request.tool(tool.name) if agent.request else None
        stand_in = sent.description.strip() if sent else ""
        if tool.has_docstring and (stand_in or sent is None):
            continue
        notes = [f"the model is sent LangChain's own text: {stand_in.splitlines()[0]!r}"] if stand_in else []
        of_class = tool.definition.member("description") if tool.definition and tool.is_class else None
        yield Finding(
            f"the tool `{tool.name}` has no description",
            at=of_class or tool.place.argument("description"),
            related=[tool.definition.labelled("it has no docstring either")]
            if tool.definition and not (tool.is_class or tool.has_docstring)
            else [],
            notes=[*notes, *route_note(agent, tool.name)],
            help="say what it does and when the model should call it",
            subject=tool.name,
        )
