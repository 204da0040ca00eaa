"""A tool wrapper catches the exception with which the agent pauses for a person.

## Why it matters
An interrupt, whether a tool's own or a subagent's approval, travels upwards as an exception. `except Exception`
around the handler catches it like any failure. The run does not pause and nobody is asked: the model is told that the
tool failed, and carries on.

## Example
```python
@wrap_tool_call
def report_errors(request, handler):
    try:
        return handler(request)
    except Exception as error:
        return ToolMessage(f"Failed: {error}", tool_call_id=request.tool_call["id"])
```

## Use instead
```python
from langgraph.errors import GraphBubbleUp


@wrap_tool_call
def report_errors(request, handler):
    try:
        return handler(request)
    except GraphBubbleUp:
        raise
    except Exception as error:
        return ToolMessage(f"Failed: {error}", tool_call_id=request.tool_call["id"])
```
"""

import ast
from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, rule
from stacklint.kit.code.catching import swallower_of
from stacklint.kit.code.hooks import HookSyntax, calls_handler, line_of, user_hooks
from stacklint.kit.code.interrupts import Pause, interrupt_calls, pauses_under
from stacklint.syntax.values import Value


@rule(Severity.WARNING)
def interrupt_swallowed(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    for hook in user_hooks(agent, snapshot):
        if hook.hook.event != "wrap_tool_call":
            continue
        for clause, pause in _swallowed(hook, agent, snapshot):
            yield Finding(
                f"`{hook.owner}` catches interrupts along with errors",
                at=line_of(clause, "an interrupt is an exception too"),
                related=[pause.place.labelled("this pause never reaches a person")],
                notes=[f"{pause.description}, and the run goes on as if the tool had failed"],
                help="put `except GraphBubbleUp: raise` before it; the class is in `langgraph.errors`",
                subject=hook.layer.name,
            )


def _swallowed(hook: HookSyntax, agent: Agent, snapshot: Snapshot) -> Iterator[tuple[Value, Pause]]:
    """Each catch-all, with a pause that it stops."""
    for call in interrupt_calls([hook.body]):
        if clause := swallower_of(call):
            yield clause, Pause(None, "the wrapper itself calls `interrupt`", call.place())
    for call in hook.walk():
        if calls_handler(hook, call) and not call.callee() and (clause := swallower_of(call)):
            pauses = pauses_under(hook.layer, agent, snapshot)
            if pause := next((pause for pause in pauses if _is_reached_for(hook, call, pause)), None):
                yield clause, pause


def _is_reached_for(hook: HookSyntax, call: Value, pause: Pause) -> bool:
    """A wrapper may catch the errors of some tools only."""
    body, flow = call.body, call.body.flow

    def passes(point: ast.AST, step: ast.AST) -> bool:
        if not isinstance(point, ast.If) or pause.tool is None:
            return True
        return (step is point.body[0]) in _outcomes(hook, body.at(point.test), pause.tool)

    is_reached = flow is None or body.point_of(call.node) in flow.reached_from(flow.start, passes)
    return is_reached and (body.caller is None or _is_reached_for(hook, body.caller, pause))


def _outcomes(hook: HookSyntax, test: Value, tool: str) -> set[bool]:
    """What a test may give for a call of `tool`. Nothing if it compares the name with names that we cannot read."""
    match test.node:
        case ast.Compare(left=left, ops=[operator], comparators=[right]) if _is_tool_name(hook, test.at(left)):
            origins = test.at(right).origins()
            names = [name for each in origins for node in ast.walk(each.node) for name in each.at(node).strings()]
            return {(tool in names) == isinstance(operator, ast.Eq | ast.In)} if names else set()
    return {True, False}


def _is_tool_name(hook: HookSyntax, value: Value) -> bool:
    spellings = [ast.unparse(origin.node) for origin in value.origins()]
    return hook.stands_for(value, "request.tool.name") or any("'name'" in spelling for spelling in spellings)
