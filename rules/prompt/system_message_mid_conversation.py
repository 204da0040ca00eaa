"""A hook adds a system message to the conversation, which this model's client refuses.

## Why it matters
For most Claude models, Anthropic's API takes system text only at the start. The client raises `ValueError` while it
builds the request, and since the message is saved in the thread, so does every later turn.

## Example
```python
@before_agent
def add_note(state, runtime):
    return {"messages": [SystemMessage("This customer is on the trial plan.")]}
```

## Use instead
```python
@before_agent
def add_note(state, runtime):
    return {"messages": [HumanMessage("Account note: this customer is on the trial plan.")]}
```
Or add the text to the system prompt, with `@dynamic_prompt`.
"""

import ast
from collections.abc import Iterator

from stacklint import Agent, Finding, Place, Severity, Snapshot, rule

from ..hooks.scopes import last_name
from ..hooks.syntax import HookSyntax, user_hooks
from ..hooks.values import Value

_MAX_NESTING = 4


@rule(Severity.ERROR)
def system_message_mid_conversation(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    request = agent.request
    rejection = request.rejection if request and "system" in request.roles else None
    observed = rejection is not None and "system message" in rejection.message.lower()
    if not (observed or agent.refuses_late_system_message):
        return
    hooks = list(user_hooks(agent, snapshot))
    places = [(hook.layer.name, place) for hook in hooks for place in _added_by(hook)]
    if observed and not places:
        makers = [(hook.layer.name, value.place()) for hook in hooks for value in hook.walk() if _is_system(value)]
        places = makers[:1] or [("", agent.place)]
    for name, place in places:
        yield Finding(
            "this system message is added in the middle of the conversation, which the Anthropic client refuses",
            at=place.labelled("building the request raises"),
            notes=[str(rejection)] if observed else [],
            help="add the text to the system prompt, or send it as a `HumanMessage`",
            subject=name,
        )


def _added_by(hook: HookSyntax) -> Iterator[Place]:
    """A state update is appended, unless it first clears the history. A wrapper's list is sent as it is."""
    appends = "RemoveMessage" not in {
        last_name(value.node) for value in hook.walk() if isinstance(value.node, ast.Call)
    }
    for value in hook.walk():
        match value.node:
            case ast.Dict(keys=keys, values=values):
                lists = [
                    each for key, each in zip(keys, values, strict=True) if getattr(key, "value", None) == "messages"
                ]
            case ast.keyword(arg="messages", value=each):
                lists = [each]
            case _:
                continue
        call = value.body.source.parents[value.node]
        is_override = isinstance(call, ast.Call) and last_name(call) == "override"
        if isinstance(call, ast.Call) and last_name(call) not in ("override", "dict"):
            continue  # Input for some other model or graph.
        for each in lists:
            items = list(_items(value.at(each), _MAX_NESTING))
            start = (
                0
                if appends and not is_override
                else next((at for at, item in enumerate(items) if _is_turn(item)), len(items))
            )
            yield from (item.place() for item in items[start:] if _is_system(item))


def _items(value: Value, depth: int) -> Iterator[Value]:
    for origin in value.origins() if depth else ():
        match origin.node:
            case ast.List(elts=parts):
                for part in parts:
                    yield from _items(origin.at(part.value if isinstance(part, ast.Starred) else part), depth - 1)
            case ast.BinOp(op=ast.Add(), left=left, right=right):
                yield from _items(origin.at(left), depth - 1)
                yield from _items(origin.at(right), depth - 1)
            case _:
                yield origin


def _is_turn(item: Value) -> bool:
    return not _is_system(item) and last_name(item.node) != "RemoveMessage"


def _is_system(item: Value) -> bool:
    match item.node:
        case ast.Call() as call:
            return last_name(call) == "SystemMessage"
        case ast.Tuple(elts=[ast.Constant(value="system"), _]):
            return True
        case ast.Dict(keys=keys, values=values):
            pairs = (
                (getattr(key, "value", None), getattr(each, "value", None))
                for key, each in zip(keys, values, strict=True)
            )
            return ("role", "system") in pairs
    return False
