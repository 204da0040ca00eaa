"""A subagent's runnable does not take and return `messages`.

## Why it matters
The `task` tool calls the runnable with `{"messages": [...]}` and reads the answer from `messages` in the result.
A graph without that key never sees its task, and the first delegation raises. So does a bare chat model, or a chain
that ends in one. What a plain function takes and returns is unknown, so it is not judged.

## Example
```python
class Count(TypedDict):
    words: int


counter = {"name": "counter", "description": "Counts words.", "runnable": build_graph(Count)}
```

## Use instead
```python
class Count(MessagesState):
    words: int


counter = {"name": "counter", "description": "Counts words.", "runnable": build_graph(Count)}
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, View, rule
from stacklint.snapshot.subagent import ChainStep

_USE_MESSAGES = "base the graph's schemas on `MessagesState`, or wrap the runnable in a function from and to `messages`"
_FAULTS = {
    "chat model": ("is a bare chat model", "delegating to it raises", "wrap the model: `create_agent(model)`"),
    "output": ("returns no `messages`", "delegating to it raises", _USE_MESSAGES),
    "input": ("takes no `messages`", "the task's text never reaches it", _USE_MESSAGES),
}


@rule(Severity.ERROR, needs=View.DECLARED)
def subagent_no_messages(agent: Agent) -> Iterator[Finding]:
    spec = agent.delegation
    if spec and spec.steps and (kind := _fault(spec.steps)):
        fault, effect, next_step = _FAULTS[kind]
        yield Finding(
            f"the runnable of the subagent `{spec.name}` {fault}",
            at=spec.place.key("runnable"),
            related=[spec.place.argument("runnable").labelled("the runnable")],
            notes=[f"{effect} ({agent.route_to()})"],
            help=next_step,
        )


def _fault(steps: tuple[ChainStep, ...]) -> str | None:
    first, last = steps[0], steps[-1]
    if len(steps) == 1 and first.kind == "chat model":
        return "chat model"
    if last.kind in ("chat model", "text parser") or _lacks_messages(last.output_keys):
        return "output"
    return "input" if first.kind == "chat model" or _lacks_messages(first.input_keys) else None


def _lacks_messages(keys: tuple[str, ...] | None) -> bool:
    return keys is not None and "messages" not in keys
