"""The `recursion_limit` ends the run before the agent can answer.

## Why it matters
The limit counts steps of the graph, not turns. Each `before_` and `after_` hook is a step of its own, as are the model
and the tools; wrappers cost nothing. With A hooks around the agent and M around the model, N model calls need a limit
of A + N * (M + 2). One tool call takes two model calls. A limit under that, or under what the `run_limit` of a
`ModelCallLimitMiddleware` allows, raises `GraphRecursionError`, and the user gets no answer.

## Example
```python
agent = create_agent(model, [order_status], middleware=[log_request, log_reply])
agent.invoke(question, {"recursion_limit": MAX_TURNS})
```

## Use instead
```python
turns = ModelCallLimitMiddleware(run_limit=MAX_TURNS)
agent = create_agent(model, [order_status], middleware=[log_request, log_reply, turns])
agent.invoke(question)
```
"""

import ast
import operator
from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, rule
from stacklint.kit import Value, calls_on, counted, ingredients

_KEY = "recursion_limit"
_RUNNERS = ("invoke", "ainvoke", "stream", "astream", "astream_events", "stream_events", "batch", "abatch")
_ARITHMETIC = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}


@rule(Severity.WARNING)
def recursion_limit_too_low(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    if agent.kind == "declarative" or not any(_KEY in source.text for source in snapshot.sources.values()):
        return
    events = [event for layer in agent.middleware for event in layer.events]
    around_agent = sum(event in ("before_agent", "after_agent") for event in events)
    per_call = sum(event in ("before_model", "after_model") for event in events) + 2
    limits = [layer.options.run_limit for layer in agent.layers_of("ModelCallLimitMiddleware")]
    cap = min(filter(None, limits), default=None)
    uses_tools = any(not tool.is_dict and not tool.returns_direct for tool in agent.tools.values())
    calls = (cap or 2) if uses_tools else 1
    needed = around_agent + calls * per_call
    for written, limit in _limits(agent, snapshot):
        if limit < needed:
            goal = f"the `run_limit` of {cap}" if cap and uses_tools else "one tool call" if uses_tools else "an answer"
            steps = f"each model call takes {per_call} steps" + (
                f", and the run {around_agent} more" * bool(around_agent)
            )
            yield Finding(
                f"a `{_KEY}` of {limit} ends the run early: {goal} needs {needed}",
                at=written.place("this counts steps, not turns"),
                related=[each.line("the number") for each in written.origins() if each.node is not written.node][:1],
                notes=[steps, f"after {counted(limit, 'step')} the run raises GraphRecursionError"],
                help="raise or remove it" + ("" if cap else "; to cap the turns, use `ModelCallLimitMiddleware`"),
            )


def _limits(agent: Agent, snapshot: Snapshot) -> Iterator[tuple[Value, int]]:
    """A call's own limit wins over that of `with_config`, and a later `with_config` over an earlier one."""
    runs = [each.at(each.parent) for each in calls_on(agent, snapshot, *_RUNNERS)]
    given = [_written_in(run.argument("config", 1)) for run in runs]
    presets = [each.at(each.parent) for each in calls_on(agent, snapshot, "with_config")]
    setting = [preset for preset in presets if _preset(preset)]
    replaced = {origin.node for preset in setting for origin in _receivers(preset)}
    in_force = [] if runs and all(given) else [_preset(each) for each in setting if each.node not in replaced]
    for values in (*given, *in_force):
        known = [(value, number) for value in values if (number := _number(value)) is not None]
        # Of several, one may be a default that another replaces.
        if known and len(known) == len(values):
            yield max(known, key=lambda pair: pair[1])


def _receivers(call: Value) -> list[Value]:
    match call.node:
        case ast.Call(func=ast.Attribute(value=receiver)):
            return call.at(receiver).origins()
    return []


def _preset(call: Value) -> list[Value]:
    return [keyword] if (keyword := call.argument(_KEY)) else _written_in(call.argument("config", 0))


def _written_in(config: Value | None) -> list[Value]:
    if config is None:
        return []
    stored = [part for part in ingredients(config)[:2] if isinstance(config.node, ast.Attribute)]
    configs = [config, *stored]
    typed = [part.argument(_KEY) for each in configs for part in each.parts() if part.called() == "RunnableConfig"]
    written = [entry.value for each in configs for entry in each.entries() if entry.key == _KEY]
    return list({each.node: each for each in (*filter(None, typed), *written)}.values())


def _number(value: Value) -> int | None:
    """The integer that a value is. None if it may be one of several, or comes from outside the code."""
    match value.origins():
        case [Value(node=ast.Constant(value=int() as number))]:
            return number
        case [Value(node=ast.BinOp(left=left, op=operation, right=right)) as origin] if type(operation) in _ARITHMETIC:
            sides = [origin.at(side) for side in (left, right)]
            if any(each.node is origin.node for side in sides for each in side.origins()):
                return None
            first, second = map(_number, sides)
            return None if first is None or second is None else int(_ARITHMETIC[type(operation)](first, second))
    return None
