"""A tool raises an error that the model should read, and nothing turns it into a message.

## Why it matters
An agent catches no exception of a tool by default: the run ends, and the model never sees the text. That holds for
`ToolException`, which is meant for errors that the model can recover from, and for a plain `ValueError` with which a
tool refuses the model's arguments. It takes a middleware that handles the errors of that tool or, for a subagent, of
its parent's `task`. `handle_tool_error` on the tool handles only a `ToolException`.

Any other class is reported where the model's arguments decide whether it is raised, in the tool or up to two calls
below it. It is not if the schema already limits those arguments, if the test also takes a value from the run, or if
the project catches its own class elsewhere. A request with `httpx`, `requests` or `urlopen` that no `try` surrounds
is a hint.

In a graph, a `ToolNode` without `handle_tool_errors` catches as little, and so does `create_react_agent`.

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
import builtins
import functools
import re
from collections.abc import Iterator
from itertools import islice, pairwise

from stacklint import Agent, Finding, Severity, Snapshot, Tool, Unsure, rule
from stacklint.kit import Body, Value, code_of, handling, last_name, occurrences, route_note
from stacklint.kit.code.runs import mentions
from stacklint.snapshot import ANY_ERROR, ErrorKind, Graph
from stacklint.snapshot.catalogue import DELEGATING_TOOL

_BASES = ("Exception", "BaseException")
_MAX_CALLS = 2
_NOT_FOR_THE_MODEL = {"NotImplementedError", "ImportError", "AssertionError", "TypeError", "StopIteration"}
_LIMITS = (
    "enum",
    "const",
    "pattern",
    "minimum",
    "maximum",
    "exclusiveM",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
)
_REQUEST = re.compile(r"(httpx|requests)\.(get|post|put|patch|delete|request)|urllib\.request\.urlopen")


def _in_tool_nodes(graph: Graph, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    for node, tool in ((each, own) for each in graph.nodes if not each.handles_errors for own in each.tools):
        caller = next((each for each in graph.agents if tool.name in each.offered_tools), None)
        bodies = [body for function in tool.functions for body in code_of(function, snapshot)[:1]]
        for statement, error in islice(_escaping(caller, tool, bodies, snapshot), 1):
            if _is_under_a_catching_decorator(statement):
                yield Unsure(f"a decorator may catch what `{tool.name}` raises", at=tool.definition or tool.place)
                continue
            yield Finding(
                f"nothing handles the `{error.lineage[0]}` of `{tool.name}`, so it ends the run",
                at=statement.line("the model never sees this"),
                related=[node.place.labelled("by default, it catches no error of a tool's body")],
                help="run the tools in a `ToolNode` with `handle_tool_errors=True`, or return the text",
                subject=tool.name,
            )


@rule(Severity.WARNING, on_graphs=_in_tool_nodes)
def tool_error_unhandled(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    for tool in () if agent.automatic else agent.user_tools:
        if tool.name in agent.offered_tools:
            bodies = [body for function in tool.functions for body in code_of(function, snapshot)[:1]]
            verdicts = [*_raised(agent, tool, bodies, snapshot)] or _failed_requests(agent, tool, bodies, snapshot)
            yield from verdicts


def _raised(agent: Agent, tool: Tool, bodies: list[Body], snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    for statement, error in _escaping(agent, tool, bodies, snapshot):
        verdicts = set(_verdicts(agent, tool.name, error, snapshot))
        if "always" in verdicts:
            continue
        if _is_under_a_catching_decorator(statement):
            yield Unsure(f"a decorator may catch what `{tool.name}` raises", at=tool.definition or tool.place)
            continue
        if "maybe" in verdicts:
            yield Unsure(f"a middleware may handle what `{tool.name}` raises here", at=statement.line())
        elif "ToolException" in error.lineage and (setting := _unrun_setting(snapshot)):
            yield Unsure(f"this may set `handle_tool_error` on `{tool.name}`", at=setting.place())
        else:
            yield _finding(agent, tool, statement, error)
        break


def _finding(agent: Agent, tool: Tool, statement: Value, error: ErrorKind) -> Finding:
    if "ToolException" in error.lineage:
        advice = "set `handle_tool_error = True` on the tool, or add a `ToolErrorMiddleware`"
    elif tool.handles_errors:
        advice = "raise a `ToolException`, since `handle_tool_error` handles no other class"
    else:
        advice = "return the text in place of raising it, or add a `ToolErrorMiddleware`"
    return Finding(
        f"nothing handles the `{error.lineage[0]}` of `{tool.name}`, so it ends the run",
        at=statement.line("the model never sees this"),
        related=[(tool.definition or tool.place).labelled("the tool"), *agent.passed_at(tool)],
        notes=route_note(agent, tool.name),
        help=advice,
        subject=tool.name,
    )


def _failed_requests(agent: Agent, tool: Tool, bodies: list[Body], snapshot: Snapshot) -> Iterator[Finding]:
    request = next((value for body in bodies for value in _near(body) if _is_bare_request(value)), None)
    if request and set(_verdicts(agent, tool.name, ANY_ERROR, snapshot)) <= {"never"}:
        yield Finding(
            f"nothing handles a failed request of `{tool.name}`, so it ends the run",
            at=request.line("a timeout or an outage raises here"),
            related=agent.passed_at(tool),
            notes=route_note(agent, tool.name),
            help="catch the error and return its text, or add a `ToolErrorMiddleware` or a `ToolRetryMiddleware`",
            severity=Severity.INFO,
            subject=tool.name,
        )


def _is_bare_request(value: Value) -> bool:
    if not isinstance(value.node, ast.Call) or not _may_request(value.source.text):
        return False
    if last_name(value.node) != "raise_for_status" and not any(map(_REQUEST.fullmatch, value.library_names())):
        return False
    around = (above for each in (value, *value.body.calls) for above in each.ancestors())
    is_tried = any(isinstance(above, ast.Try) and above.handlers for above in around)
    return not is_tried and not value.catcher() and not _is_under_a_catching_decorator(value)


@functools.lru_cache(maxsize=64)
def _may_request(text: str) -> bool:
    return any(word in text for word in ("httpx", "requests", "urlopen"))


def _near(body: Body) -> Iterator[Value]:
    """The nodes of a function, and of the user's functions a few calls below it."""
    for value in map(body.at, body.nodes):
        yield value
        if len(body.calls) < _MAX_CALLS and (callee := value.callee()):
            yield from _near(callee)


def _escaping(
    agent: Agent | None, tool: Tool, bodies: list[Body], snapshot: Snapshot
) -> Iterator[tuple[Value, ErrorKind]]:
    has_tool_exception = any("ToolException" in source.text for source in snapshot.sources.values())
    for body in bodies:
        for value in body.walk() if has_tool_exception else _near(body):
            raised = value.node.exc if isinstance(value.node, ast.Raise) else None
            lineage = _lineage(value.at(raised)) if raised else ()
            if not lineage or value.catcher(*lineage):
                continue
            if "ToolException" in lineage:
                yield from [] if tool.handles_errors else [(value, ErrorKind(lineage))]
            elif _refuses_arguments(value, agent, tool, body) and not _is_awaited_outside(lineage[0], snapshot):
                yield value, ErrorKind(lineage)


def _refuses_arguments(statement: Value, agent: Agent | None, tool: Tool, function: Body) -> bool:
    if len(statement.body.calls) > _MAX_CALLS or not statement.is_reached():
        return False
    steps = [step for condition in _conditions(statement) for step in condition.unfolded(_locals_in)]
    names = {step.node.arg for step in steps if isinstance(step.node, ast.arg) and step.body.node is function.node}
    used = [parameter for parameter in tool.parameters if parameter.name in names]
    # A test of an argument against the run's own values may end the run on purpose. A failed look-up does not.
    is_look_up = any(isinstance(above, ast.ExceptHandler) for above in statement.ancestors())
    if not is_look_up and any(not each.shown_as for each in used):
        return False
    if _is_ruled_out(statement, function, names):
        return False
    sent = agent.request.tool(tool.name) if agent and agent.request else None
    properties = sent.parameters.get("properties", {}) if sent else {}
    schemas = (str(properties.get(each.shown_as)) for each in used if each.shown_as)
    return not all(any(f"'{word}" in schema for word in _LIMITS) for schema in schemas)


def _is_ruled_out(statement: Value, function: Body, arguments: set[str]) -> bool:
    """The tool returns on the same test before it calls its helper, or a validator of its file checks the argument."""

    def shape(test: ast.AST, body: Body) -> str:
        own = "|".join(node.arg for node in ast.walk(body.node) if isinstance(node, ast.arg))
        return re.sub(rf"\b({own})\b", "_", ast.unparse(test))

    exits = (node for node in function.nodes if isinstance(node, ast.If) and isinstance(node.body[-1], ast.Return))
    tests = {shape(node.test, function) for node in exits if statement.body.calls}
    guard = next((above.test for above in statement.ancestors() if isinstance(above, ast.If)), None)
    validators = (node for node in function.at(function.node).source.nodes if last_name(node) == "field_validator")
    checked = {getattr(each, "value", None) for node in validators for each in getattr(node, "args", ())}
    return (guard is not None and shape(guard, statement.body) in tests) or not arguments.isdisjoint(checked)


def _locals_in(origin: Value) -> list[Value]:
    """The variables that an expression of a function reads. What a module holds is no argument."""
    if isinstance(origin.body.node, ast.Module):
        return []
    names = (node for node in ast.walk(origin.node) if isinstance(node, ast.Name) and node is not origin.node)
    return [origin.at(name) for name in names if isinstance(name.ctx, ast.Load)]


def _conditions(statement: Value) -> list[Value]:
    """What decides last whether a statement runs: the nearest test or `try`, or the ways out before it."""
    for inner, above in pairwise((statement.node, *statement.ancestors(), statement.body.node)):
        match above:
            case ast.If(test=test) | ast.Match(subject=test):
                return [statement.at(test)]
            case ast.Try(body=tried) if isinstance(inner, ast.ExceptHandler):
                # A clause for every error passes a failure on, whatever the arguments were.
                is_specific = inner.type is not None and last_name(inner.type) not in _BASES
                return list(map(statement.at, tried)) if is_specific else []
    line = getattr(statement.node, "lineno", 0)
    earlier = (node for node in statement.body.nodes if isinstance(node, ast.If) and node.lineno < line)
    return [statement.at(node.test) for node in earlier if isinstance(node.body[-1], ast.Return)]


def _is_awaited_outside(name: str, snapshot: Snapshot) -> bool:
    """A class of the user's that some `except` names may be how the tool ends a run on purpose."""
    named = () if hasattr(builtins, name) else mentions(snapshot, name)
    clauses = (
        (each.node, above.type) for each in named for above in each.ancestors() if isinstance(above, ast.ExceptHandler)
    )
    return any(kinds and node in ast.walk(kinds) for node, kinds in clauses)


def _is_under_a_catching_decorator(value: Value) -> bool:
    written = [(body, each) for body in value.body.call_stack for each in getattr(body.node, "decorator_list", ())]
    decorators = (body.at(getattr(each, "func", each)).origins() for body, each in written)
    return any(isinstance(node, ast.Try) for origins in decorators for each in origins for node in ast.walk(each.node))


def _lineage(raised: Value) -> tuple[str, ...]:
    """The class names of what is raised. Empty unless it descends from `ToolException` or from a built-in error."""
    for origin in raised.origins():
        family = list(origin.unfolded(_classes_above))
        classes = [each.node for each in family if isinstance(each.node, ast.ClassDef)]
        own = [name for each in classes for name in (each.name, *map(last_name, each.bases))]
        libraries = [name for each in family if not isinstance(each.node, ast.Call) and (name := each.library_name())]
        if any(name.startswith("langchain") and name.endswith(".ToolException") for name in libraries):
            return tuple(dict.fromkeys((*own, "ToolException", *_BASES)))
        kinds = [getattr(builtins, each.node.id, None) for each in family if isinstance(each.node, ast.Name)]
        bases = [base.__name__ for kind in kinds if isinstance(kind, type) for base in kind.__mro__[:-1]]
        if "Exception" in bases and not libraries and _NOT_FOR_THE_MODEL.isdisjoint(bases):
            return tuple(dict.fromkeys((*own, *bases)))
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
