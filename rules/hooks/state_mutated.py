"""A hook sets a key on the state, where the change is lost.

## Why it matters
Each step of the agent gets a fresh dict of the state. Setting a key on it, or on `request.state`, changes only that
dict: the next step sees the old value. The state changes only through what a hook returns.

## Example
```python
@before_model(state_schema=TurnState)
def count(state, runtime):
    state["turns"] = state.get("turns", 0) + 1
```

## Use instead
```python
@before_model(state_schema=TurnState)
def count(state, runtime):
    return {"turns": state.get("turns", 0) + 1}
```
"""

import ast
from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, Unsure, View, rule
from stacklint.kit import Entry, Excuse, HookSyntax, Value, user_hooks
from stacklint.kit.excuses.excuse import best_of

_HOW_TO_UPDATE = {
    "wrap_model_call": "return `ExtendedModelResponse(response, Command(update={update}))`",
    "wrap_tool_call": "return `Command(update={update})`, with the tool's message under `messages`",
}


@rule(Severity.WARNING, needs=View.SOURCE)
def state_mutated(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    for hook in user_hooks(agent, snapshot):
        edits = [(value, entry) for value in hook.walk() for entry in _set_on_state(hook, value)]
        excuse = _handed_on(hook) if edits else None
        returned = {_spelling(entry) for entry in hook.returned_entries()} if edits else set()
        for edit, entry in edits:
            if _spelling(entry) not in returned and excuse:
                yield from excuse.doubts
            elif _spelling(entry) not in returned:
                update = f"{{{_spelling(entry)}: ...}}"
                yield Finding(
                    f"`{hook.owner}` sets {_spelling(entry)} on the state, but does not return it",
                    at=edit.place("the next step does not see this"),
                    help=_HOW_TO_UPDATE.get(hook.hook.event, "return `{update}`").format(update=update),
                    subject=hook.layer.name,
                )


def _set_on_state(hook: HookSyntax, value: Value) -> list[Entry]:
    match value.node:
        case ast.AugAssign(target=ast.Name() as name, op=ast.BitOr(), value=added):
            is_state = any(hook.stands_for(binding, *hook.STATE) for binding in value.body.bindings_of(name))
            return value.at(added).entries(hook.body) if is_state else []
    return [entry for entry in value.entries_set() if hook.paths_of(entry.owner) <= set(hook.STATE)]


def _handed_on(hook: HookSyntax) -> Excuse | None:
    """The edited state is returned, whole or through code that we cannot follow, or a copy of the request gets it."""
    reason = "this may hand the edited state on"
    given = [value for value in hook.walk() if isinstance(value.node, ast.keyword) and value.node.arg == "state"]
    excuses = [Excuse(reason, each.line(), is_certain=True) for each in given if hook.is_override(each.at(each.parent))]
    for part in (part for update in hook.returned_updates() for part in update.parts()):
        inside = [] if isinstance(part.node, ast.Dict) else ast.walk(part.node)
        if any(hook.stands_for(part.at(node), *hook.STATE) for node in inside if isinstance(node, ast.expr | ast.arg)):
            excuses.append(Excuse(reason, part.line(), is_certain=hook.stands_for(part, *hook.STATE)))
    return best_of(excuses)


def _spelling(entry: Entry) -> str:
    return ast.unparse(entry.written.node) if entry.key is None else f'"{entry.key}"'
