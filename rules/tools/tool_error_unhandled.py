"""A tool raises `ToolException`, and nothing turns it into a message for the model.

## Why it matters
`ToolException` is meant for errors that the model should read and recover from. But an agent does not catch it by
default: the exception ends the run, and the model never sees the text. It takes `handle_tool_error` on the tool, or a
middleware that handles the errors of that tool or, for a subagent, of its parent's `task`.

## Example
```python
@tool
def weather(city: str) -> str:
    raise ToolException(f"No station in {city}. Try a larger city nearby.")
```

## Use instead
```python
weather.handle_tool_error = True
```
"""

import ast
from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, Tool, Unsure, rule
from stacklint.kit import Value, code_of, handling, last_name, occurrences, route_note
from stacklint.snapshot import ErrorKind
from stacklint.snapshot.catalogue import DELEGATING_TOOL

_BASES = ("ToolException", "Exception", "BaseException")


@rule(Severity.WARNING)
def tool_error_unhandled(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    if agent.automatic or not any("ToolException" in source.text for source in snapshot.sources.values()):
        return
    for tool in agent.user_tools:
        if tool.handles_errors or tool.name not in agent.offered_tools:
            continue
        for statement, error in _escaping(tool, snapshot):
            verdicts = set(_verdicts(agent, tool.name, error, snapshot))
            if "always" in verdicts:
                continue
            if _is_under_a_catching_decorator(statement):
                yield Unsure(f"a decorator may catch what `{tool.name}` raises", at=tool.definition or tool.place)
                continue
            if "maybe" in verdicts:
                yield Unsure(f"a middleware may handle what `{tool.name}` raises here", at=statement.line())
            elif setting := _unrun_setting(snapshot):
                yield Unsure(f"this may set `handle_tool_error` on `{tool.name}`", at=setting.place())
            else:
                yield _finding(agent, tool, statement, error)
            break


def _finding(agent: Agent, tool: Tool, statement: Value, error: ErrorKind) -> Finding:
    return Finding(
        f"nothing handles the `{error.lineage[0]}` of `{tool.name}`, so it ends the run",
        at=statement.line("the model never sees this"),
        related=[(tool.definition or tool.place).labelled("the tool"), *agent.passed_at(tool)],
        notes=route_note(agent, tool.name),
        help="set `handle_tool_error = True` on the tool, or add a `ToolErrorMiddleware`",
        subject=tool.name,
    )


def _escaping(tool: Tool, snapshot: Snapshot) -> Iterator[tuple[Value, ErrorKind]]:
    for body in (body for function in tool.functions for body in code_of(function, snapshot)[:1]):
        for value in body.walk():
            raised = value.node.exc if isinstance(value.node, ast.Raise) else None
            lineage = _lineage(value.at(raised)) if raised else ()
            if lineage and not value.catcher(*lineage):
                yield value, ErrorKind(lineage)


def _is_under_a_catching_decorator(value: Value) -> bool:
    written = [(body, each) for body in value.body.call_stack for each in getattr(body.node, "decorator_list", ())]
    decorators = (body.at(getattr(each, "func", each)).origins() for body, each in written)
    return any(isinstance(node, ast.Try) for origins in decorators for each in origins for node in ast.walk(each.node))


def _lineage(raised: Value) -> tuple[str, ...]:
    """The class names of what is raised. Empty unless that is a `ToolException`, or that class or one below it."""
    for origin in raised.origins():
        family = list(origin.unfolded(_classes_above))
        libraries = (each.library_name() or "" for each in family)
        if any(name.startswith("langchain") and name.endswith(".ToolException") for name in libraries):
            classes = [each.node for each in family if isinstance(each.node, ast.ClassDef)]
            names = (name for each in classes for name in (each.name, *map(last_name, each.bases)))
            return tuple(dict.fromkeys((*names, *_BASES)))
    return ()


def _classes_above(origin: Value) -> list[Value]:
    match origin.node:
        case ast.Call(func=kind):
            return [origin.at(kind)]
        case ast.ClassDef(bases=bases):
            return list(map(origin.at, bases))
    return []


def _verdicts(agent: Agent, tool: str, error: ErrorKind, snapshot: Snapshot) -> Iterator[str]:
    for layer in agent.middleware:
        if layer.options.tools is None or tool in layer.options.tools:
            yield "always" if layer.is_a("LLMToolEmulator") else handling(layer, snapshot, error)
    if parent := snapshot.parent_of(agent):
        yield from _verdicts(parent, DELEGATING_TOOL, error, snapshot)


def _unrun_setting(snapshot: Snapshot) -> Value | None:
    """An assignment in a function, of which no tool shows that it has run."""
    if any(tool.handles_errors and tool.definition for agent in snapshot.agents for tool in agent.tools.values()):
        return None
    settings = (each for each in occurrences(snapshot, "handle_tool_error") if isinstance(each.node, ast.Attribute))
    return next((each for each in settings if each.body.flow and isinstance(each.parent, ast.Assign)), None)
