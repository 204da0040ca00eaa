"""The entries of a dict: those that it is written with, and those that are set on it later."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stacklint.syntax.values import Body, Value


@dataclass(frozen=True)
class Entry:
    key: str | None
    """None if it is computed."""
    written: Value
    """The key as it is written."""
    value: Value
    owner: Value
    """The dict in which it is written, or the expression on which it is set."""


def parts_of(mapping: Value) -> Iterator[Value]:
    return iter({part.identity: part for part in mapping.unfolded(_merged_into)}.values())


def entries_of(mapping: Value, within: Body) -> list[Entry]:
    parts = list(parts_of(mapping))
    entries = [entry for part in parts for entry in _written_entries(part)]
    containers, removed = {part.node for part in parts}, set()
    for value in within.walk():
        owner = _edited_by(value)
        if owner and any(origin.node in containers for origin in owner.origins()):
            entries += entries_set_by(value)
            removed.update(_keys_removed_by(value))
    return [entry for entry in entries if entry.key not in removed]


def _edited_by(value: Value) -> Value | None:
    """The dict on which this node sets or removes a key."""
    match value.node:
        case ast.Subscript(value=owner, ctx=ast.Store() | ast.Del()):
            return value.at(owner)
        case ast.Call(func=ast.Attribute(value=owner, attr="update" | "setdefault" | "pop")):
            return value.at(owner)
    return None


def entries_set_by(edit: Value) -> list[Entry]:
    if (owner := _edited_by(edit)) is None:
        return []
    match edit.node, edit.parent:
        case ast.Subscript(slice=key, ctx=ast.Store()), ast.Assign(value=value) | ast.AnnAssign(
            value=ast.expr() as value
        ):
            return [_entry(edit.at(key), edit.at(value), owner)]
        case ast.Subscript(slice=key, ctx=ast.Store()), _:
            return [_entry(edit.at(key), edit, owner)]
        case ast.Call(func=ast.Attribute(attr="setdefault"), args=[key, value]), _:
            return [_entry(edit.at(key), edit.at(value), owner)]
        case ast.Call(func=ast.Attribute(attr="update"), args=args), _:
            parts = [part for mapping in args for part in parts_of(edit.at(mapping))]
            entries = [*_keyword_entries(edit), *(entry for part in parts for entry in _written_entries(part))]
            return [replace(entry, owner=owner) for entry in entries]
    return []


def _keys_removed_by(edit: Value) -> list[str]:
    match edit.node:
        case ast.Subscript(slice=key, ctx=ast.Del()) | ast.Call(func=ast.Attribute(attr="pop"), args=[key, *_]):
            return edit.at(key).strings()
    return []


def _merged_into(origin: Value) -> list[Value]:
    match origin.node, origin.parent:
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
            return [_entry(part.at(key), part.at(value), part) for key, value in zip(keys, values, strict=True) if key]
        case ast.Call(func=ast.Name(id="dict")):
            return _keyword_entries(part)
    return []


def _keyword_entries(call: Value) -> list[Entry]:
    keywords = call.node.keywords if isinstance(call.node, ast.Call) else []
    return [Entry(keyword.arg, call.at(keyword), call.at(keyword.value), call) for keyword in keywords if keyword.arg]


def _entry(key: Value, value: Value, owner: Value) -> Entry:
    names = key.strings()
    return Entry(names[0] if len(names) == len(key.origins()) == 1 else None, key, value, owner)
