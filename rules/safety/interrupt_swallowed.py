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
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from stacklint import Agent, Finding, Middleware, Place, Severity, Snapshot, Unsure, rule
from stacklint.kit import Body, HookSyntax, Value, code_of, last_name, user_hooks
from stacklint.snapshot.catalogue import DELEGATING_TOOL

_MAX_DEPTH = 4


@dataclass(frozen=True)
class _Pause:
    tool: str | None
    """The agent's tool during which it happens. None if that may be any."""
    description: str
    place: Place


@rule(Severity.WARNING)
def interrupt_swallowed(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    for hook in user_hooks(agent, snapshot, "wrap_tool_call"):
        for clause, pause, is_certain in _swallowed(hook, agent, snapshot):
            if not is_certain:
                yield Unsure(f"{pause.description}, and the tools that this applies to are computed", at=clause.line())
                continue
            yield Finding(
                f"`{hook.owner}` catches interrupts along with errors",
                at=clause.line("an interrupt is an exception too"),
                related=[pause.place.labelled("this pause never reaches a person")],
                notes=[f"{pause.description}, and the run goes on as if the tool had failed"],
                help="put `except GraphBubbleUp: raise` before it; the class is in `langgraph.errors`",
                subject=hook.layer.name,
            )


def _swallowed(hook: HookSyntax, agent: Agent, snapshot: Snapshot) -> Iterator[tuple[Value, _Pause, bool]]:
    """Each catch-all, with a pause that it stops, and whether that is certain."""
    for call in _interrupt_calls([hook.body]):
        if clause := _swallower_of(call):
            yield clause, _Pause(None, "the wrapper itself calls `interrupt`", call.place()), True
    for call in hook.walk():
        if not call.callee() and hook.calls_handler(call) and (clause := _swallower_of(call)):
            pauses = list(_pauses_under(hook.layer, agent, snapshot))
            for is_certain in (True, False):
                if pause := next((each for each in pauses if _is_reached_for(hook, call, each, is_certain)), None):
                    yield clause, pause, is_certain
                    break


def _swallower_of(call: Value) -> Value | None:
    """The catch-all that stops an interrupt. A clause that names only the interrupt is taken to know what it does."""
    clause = call.catcher("GraphBubbleUp", "GraphInterrupt")
    kinds = {last_name(each.node) for each in clause.evaluated()} if clause else set()
    return clause if not kinds or kinds & {"Exception", "BaseException"} else None


def _is_reached_for(hook: HookSyntax, call: Value, pause: _Pause, for_certain: bool) -> bool:
    """A wrapper may catch the errors of some tools only."""

    def allows(outcomes: set[bool], wanted: bool) -> bool:
        return wanted in outcomes if outcomes else not for_certain

    def passes(point: Value, step: Value) -> bool:
        match point.node:
            case ast.If(test=test, body=[first, *_]) if pause.tool:
                return allows(_outcomes(hook, point.at(test), pause.tool), step.node is first)
            case ast.Match(subject=subject, cases=cases) if pause.tool and _is_tool_name(hook, point.at(subject)):
                taken = next((case for case in cases if step.node is case.body[0]), None)
                return taken in _cases_for(cases, pause.tool)
        return True

    return call.is_reached(passes)


def _cases_for(cases: list[ast.match_case], tool: str) -> Iterator[ast.match_case | None]:
    """Each case that a call of `tool` may take, and None if it may take none."""
    for case in cases:
        names = {node.value for node in ast.walk(case.pattern) if isinstance(node, ast.Constant)}
        if tool in names or not names:
            yield case
        if tool in names and not case.guard:
            return
    yield None


def _outcomes(hook: HookSyntax, test: Value, tool: str, depth: int = 0) -> set[bool]:
    """What a test may give for a call of `tool`. Nothing if that turns on names that we cannot read."""
    match test.node:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return {not outcome for outcome in _outcomes(hook, test.at(operand), tool, depth)}
        case ast.BoolOp(op=operator, values=operands):
            decisive = isinstance(operator, ast.Or)
            each = [_outcomes(hook, test.at(operand), tool, depth) for operand in operands]
            return {decisive} if {decisive} in each else set().union(*each) if all(each) else set()
        case ast.Compare(left=left, ops=[ast.Eq() | ast.NotEq() | ast.In() | ast.NotIn() as operator]):
            sides = [test.at(left), test.at(test.node.comparators[0])]
            for name, other in (sides, sides[::-1]) if isinstance(operator, ast.Eq | ast.NotEq) else (sides,):
                if _is_tool_name(hook, name):
                    names = _strings_in(other)
                    return {(tool in names) == isinstance(operator, ast.Eq | ast.In)} if names else set()
        case ast.Call(func=ast.Attribute(value=name, attr="startswith" | "endswith" as method), args=[affixes]):
            if _is_tool_name(hook, test.at(name)):
                names = _strings_in(test.at(affixes))
                return {getattr(tool, method)(tuple(names))} if names else set()
        case ast.Name() | ast.Call() if depth < _MAX_DEPTH:  # A flag or a helper that holds the test.
            written = callee.returned if (callee := test.callee()) else test.origins()
            if len(written) == 1 and written[0].node is not test.node:
                return _outcomes(hook, written[0], tool, depth + 1)
    return {True, False}


def _strings_in(value: Value) -> list[str]:
    return [name for each in value.origins() for node in ast.walk(each.node) for name in each.at(node).strings()]


def _is_tool_name(hook: HookSyntax, value: Value) -> bool:
    spellings = [ast.unparse(origin.node) for origin in value.origins()]
    return hook.stands_for(value, "request.tool.name") or any("'name'" in spelling for spelling in spellings)


def _pauses_under(wrapper: Middleware, agent: Agent, snapshot: Snapshot) -> Iterator[_Pause]:
    """The agent's own approvals are not among them: they pause before any tool wrapper runs."""
    yield from _pauses_in_tools(agent, snapshot)
    position = next(index for index, layer in enumerate(agent.middleware) if layer is wrapper)
    inner = agent.middleware[position + 1 :]
    for hook in (hook for layer in inner for hook in user_hooks(layer, snapshot, "wrap_tool_call")):
        for call in _escaping_interrupts([hook.body]):
            yield _Pause(None, f"`{hook.title}` calls `interrupt`", call.place())
    for subagent in list(agent.walk())[1:] if DELEGATING_TOOL in agent.offered_tools else ():
        for description, place in _pauses_in_subagent(subagent, snapshot):
            yield _Pause(DELEGATING_TOOL, description, place)


def _pauses_in_tools(agent: Agent, snapshot: Snapshot) -> Iterator[_Pause]:
    for tool in agent.tools.values():
        for call in _escaping_interrupts(code_of(tool.definition, snapshot)):
            yield _Pause(tool.name, f"{agent.route_to(tool.name)} calls `interrupt`", call.place())


def _pauses_in_subagent(subagent: Agent, snapshot: Snapshot) -> Iterator[tuple[str, Place]]:
    for gate in subagent.safety.gates:
        if gate.enabled and (gate.tool in subagent.offered_tools or snapshot.tools_unknown):
            yield f"{subagent.route_to(gate.tool)} waits for approval", gate.place
    for pause in _pauses_in_tools(subagent, snapshot):
        yield pause.description, pause.place
    for hook in user_hooks(subagent, snapshot):
        for call in _escaping_interrupts([hook.body]):
            yield f"`{hook.title}` calls `interrupt` in {subagent.route_to()}", call.place()


def _escaping_interrupts(functions: Iterable[Body]) -> Iterator[Value]:
    return (call for call in _interrupt_calls(functions) if not _swallower_of(call))


def _names_interrupt(function: Body) -> bool:
    """Anywhere in its project. If not, following its helpers would be wasted."""
    is_spelled = any(not isinstance(each.node, ast.Constant) for each in function.project.spelled("interrupt"))
    return is_spelled or any("interrupt as " in each.text for each in function.project.sources.values())


def _interrupt_calls(functions: Iterable[Body]) -> Iterator[Value]:
    values = (value for function in functions if _names_interrupt(function) for value in function.walk())
    for call in (value for value in values if isinstance(value.node, ast.Call)):
        if any(name.startswith("langgraph.") and name.endswith(".interrupt") for name in call.library_names()):
            yield call
