"""The state updates that a hook returns, key by key."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from stacklint.kit.code.answers import answers
from stacklint.kit.code.hooks import HookSyntax
from stacklint.syntax.values import Value

MAX_NESTING = 4


@dataclass(frozen=True)
class Entry:
    key: str | None
    """None if it is computed."""
    written: Value
    """The key as it is written."""
    value: Value


def returned_entries(hook: HookSyntax) -> list[Entry]:
    return [entry for update in returned_updates(hook) for entry in entries_of(hook, update)]


def returned_updates(hook: HookSyntax) -> Iterator[Value]:
    """What a state hook returns, and the `update` of each `Command` that any hook returns."""
    for origin in (origin for answer in answers(hook) for origin in answer.origins()):
        if origin.called() == "ExtendedModelResponse":
            command = _argument(origin, "command", 1)
            yield from filter(None, map(_update_of, command.origins() if command else ()))
        elif origin.called() == "Command":
            yield from filter(None, [_update_of(origin)])
        elif not hook.hook.is_wrapper:
            yield origin


def parts_of(mapping: Value, depth: int = MAX_NESTING) -> Iterator[Value]:
    """The origins of a dict, and of each dict that is merged into it."""
    for origin in mapping.origins() if depth else ():
        yield origin
        for merged in _merged_into(origin):
            yield from parts_of(merged, depth - 1)


def entries_of(hook: HookSyntax, mapping: Value) -> list[Entry]:
    """Those that a dict is written with, and those that the hook sets on it afterwards."""
    parts = list(parts_of(mapping))
    entries = [entry for part in parts for entry in _written_entries(part)]
    containers, removed = {part.node for part in parts}, set()
    for value in hook.walk():
        owner = edited_by(value)
        if owner and any(origin.node in containers for origin in owner.origins()):
            entries += entries_set_by(value)
            removed.update(_keys_removed_by(value))
    return [entry for entry in entries if entry.key not in removed]


def edited_by(value: Value) -> Value | None:
    """The dict on which this node sets or removes a key."""
    match value.node:
        case ast.Subscript(value=owner, ctx=ast.Store() | ast.Del()):
            return value.at(owner)
        case ast.Call(func=ast.Attribute(value=owner, attr="update" | "setdefault" | "pop")):
            return value.at(owner)
    return None


def entries_set_by(edit: Value) -> list[Entry]:
    match edit.node, edit.parent:
        case ast.Subscript(slice=key, ctx=ast.Store()), ast.Assign(value=value) | ast.AnnAssign(
            value=ast.expr() as value
        ):
            return [_entry(edit.at(key), edit.at(value))]
        case ast.Subscript(slice=key, ctx=ast.Store()), _:
            return [_entry(edit.at(key), edit)]
        case ast.Call(func=ast.Attribute(attr="setdefault"), args=[key, value]), _:
            return [_entry(edit.at(key), edit.at(value))]
        case ast.Call(func=ast.Attribute(attr="update"), args=args), _:
            parts = [part for mapping in args for part in parts_of(edit.at(mapping))]
            return [*_keyword_entries(edit), *(entry for part in parts for entry in _written_entries(part))]
    return []


def _keys_removed_by(edit: Value) -> list[str]:
    match edit.node:
        case ast.Subscript(slice=key, ctx=ast.Del()) | ast.Call(func=ast.Attribute(attr="pop"), args=[key, *_]):
            return edit.at(key).strings()
    return []


def _merged_into(origin: Value) -> list[Value]:
    match origin.node, origin.body.source.parents.get(origin.node):
        case ast.Dict(keys=keys, values=values), _:
            return [origin.at(value) for key, value in zip(keys, values, strict=True) if key is None]
        case ast.Call(func=ast.Name(id="dict"), args=args, keywords=keywords), _:
            return [origin.at(each) for each in (*args, *(keyword.value for keyword in keywords if not keyword.arg))]
        case ast.Call(func=ast.Attribute(value=original, attr="copy"), args=[]), _:
            return [origin.at(original)]
        case ast.BinOp(op=ast.BitOr(), left=left, right=right), _:
            return [origin.at(left), origin.at(right)]
        case ast.Name() as target, ast.AugAssign(op=ast.BitOr(), value=added):
            return [*origin.body.bindings_of(target), origin.at(added)]
    return []


def _written_entries(part: Value) -> list[Entry]:
    match part.node:
        case ast.Dict(keys=keys, values=values):
            return [_entry(part.at(key), part.at(value)) for key, value in zip(keys, values, strict=True) if key]
        case ast.Call(func=ast.Name(id="dict")):
            return _keyword_entries(part)
    return []


def _keyword_entries(call: Value) -> list[Entry]:
    keywords = call.node.keywords if isinstance(call.node, ast.Call) else []
    return [Entry(keyword.arg, call.at(keyword), call.at(keyword.value)) for keyword in keywords if keyword.arg]


def _entry(key: Value, value: Value) -> Entry:
    names = key.strings()
    return Entry(names[0] if len(names) == len(key.origins()) == 1 else None, key, value)


def _update_of(command: Value) -> Value | None:
    """A command for another graph updates that graph's state."""
    is_ours = command.called() == "Command" and not _argument(command, "graph")
    return _argument(command, "update") if is_ours else None


def _argument(call: Value, name: str, position: int | None = None) -> Value | None:
    named = [entry.value for entry in _keyword_entries(call) if entry.key == name]
    unnamed = call.node.args[position:] if isinstance(call.node, ast.Call) and position is not None else []
    return next(iter([*named, *map(call.at, unnamed)]), None)
