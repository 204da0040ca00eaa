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
from itertools import dropwhile

from stacklint import Agent, Finding, Place, Severity, Snapshot, Unsure, rule
from stacklint.kit import HookSyntax, Value, user_hooks
from stacklint.kit.code.ingredients import appended_to


@rule(Severity.ERROR)
def system_message_mid_conversation(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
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
    for hook in () if places else hooks:
        for place in _added_by(hook, may_clear=False):
            yield Unsure("this system message is refused, unless the hook removes every message before it", at=place)
    for name, place in places:
        yield Finding(
            "this system message is added in the middle of the conversation, which the Anthropic client refuses",
            at=place.labelled("building the request raises"),
            notes=[str(rejection)] if observed else [],
            help="add the text to the system prompt, or send it as a `HumanMessage`",
            subject=name,
        )


def _added_by(hook: HookSyntax, *, may_clear: bool = True) -> Iterator[Place]:
    """A state update is appended, unless it first clears the history. A wrapper's list is sent as it is."""
    removals = [value for value in hook.walk() if value.called() == "RemoveMessage"]
    clears = any(may_clear or _removes_all(removal) for removal in removals)
    lists = [(entry.value, not clears) for entry in hook.returned_entries() if entry.key == "messages"]
    lists += [(value, False) for value in hook.overridden("messages")]
    for messages, is_appended in lists:
        items = list(_items(hook, messages))
        late = items if is_appended else dropwhile(lambda item: not _is_turn(item), items)
        yield from (item.place() for item in late if _is_system(item))


def _removes_all(removal: Value) -> bool:
    removed = removal.argument("id", 0)
    return removed is not None and any(name.endswith(".REMOVE_ALL_MESSAGES") for name in removed.library_names())


def _items(hook: HookSyntax, messages: Value) -> Iterator[Value]:
    origins = messages.unfolded(lambda each: (*(_parts(each) or ()), *appended_to(each, hook.walk())))
    return (origin for origin in origins if _parts(origin) is None)


def _parts(messages: Value) -> list[Value] | None:
    match messages.node, messages.parent:
        case ast.List(elts=parts), _:
            return [messages.at(part.value if isinstance(part, ast.Starred) else part) for part in parts]
        case ast.BinOp(op=ast.Add(), left=left, right=right), _:
            return [messages.at(left), messages.at(right)]
        case ast.Name() as target, ast.AugAssign(op=ast.Add(), value=added):
            return [*messages.body.bindings_of(target), messages.at(added)]
    return None


def _is_turn(item: Value) -> bool:
    return not _is_system(item) and item.called() != "RemoveMessage"


def _is_system(item: Value) -> bool:
    match item.node:
        case ast.Call():
            return item.called() == "SystemMessage"
        case ast.Tuple(elts=[ast.Constant(value="system"), _]):
            return True
        case ast.Dict():
            roles = [entry.value.node for entry in item.entries() if entry.key == "role"]
            return [getattr(role, "value", None) for role in roles] == ["system"]
    return False
