"""The items of a list that is put together from parts, some of them conditional."""

import ast
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from stacklint.syntax.candidates import Choice, edits_of, returned_by
from stacklint.syntax.scopes import last_name
from stacklint.syntax.values import Value

COLLECTIONS = ("frozenset", "list", "set", "sorted", "tuple")
_MAX_NESTING = 8


@dataclass(frozen=True)
class _Slot:
    item: Value | None
    """None stands for any number of items that we cannot see."""
    is_certain: bool = False


def items_at(choose: Choice, collection: Value, position: int) -> list[Value | None]:
    """Every item that could stand at a position. None is one that is not written out."""
    found: list[Value | None] = []
    earliest, latest = 0, 0.0
    for slot in _slots(choose, collection, _MAX_NESTING):
        width = 1 if slot.item else math.inf
        if earliest <= position < latest + width:
            found.append(slot.item)
        earliest, latest = earliest + slot.is_certain, latest + width
    return found


def _slots(choose: Choice, collection: Value, depth: int) -> list[_Slot]:
    if not depth:
        return [_Slot(None)]
    collection = choose(collection)
    slots = list(_written(choose, collection, depth - 1))
    for edit in edits_of(collection):
        slots = _edited(choose, slots, edit, depth - 1)
    return slots


def _written(choose: Choice, collection: Value, depth: int) -> Iterator[_Slot]:
    match collection.node:
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
            for item in items:
                if isinstance(item, ast.Starred):
                    yield from _slots(choose, collection.at(item.value), depth)
                else:
                    yield _Slot(collection.at(item), is_certain=True)
        case ast.BinOp(op=ast.Add(), left=left, right=right):
            yield from _slots(choose, collection.at(left), depth)
            yield from _slots(choose, collection.at(right), depth)
        case ast.IfExp(body=first, orelse=second) | ast.BoolOp(op=ast.Or(), values=[first, second]):
            yield from _optional(_slots(choose, collection.at(first), depth))
            yield from _optional(_slots(choose, collection.at(second), depth))
        case ast.Call(args=[inner]) as call if last_name(call) in COLLECTIONS:
            yield from _slots(choose, collection.at(inner), depth)
        case _:
            returned = returned_by(collection, choose)
            yield from _slots(choose, returned, depth) if returned else [_Slot(None)]


def _edited(choose: Choice, slots: list[_Slot], edit: Value, depth: int) -> list[_Slot]:
    """An edit may be skipped, or run after the list was used, so what it adds is never certain."""
    repeats = [_Slot(None)] if edit.is_in_loop else []
    match edit.node:
        case ast.Call(func=ast.Attribute(attr="append"), args=[item]):
            return [*slots, *repeats, _Slot(edit.at(item))]
        case ast.Call(func=ast.Attribute(attr="extend"), args=[more]) | ast.AugAssign(op=ast.Add(), value=more):
            return [*slots, *repeats, *_optional(_slots(choose, edit.at(more), depth))]
        case ast.Call(func=ast.Attribute(attr="insert"), args=[ast.Constant(value=0), item]):
            return [*repeats, _Slot(edit.at(item)), *slots]
        case ast.Call(func=ast.Attribute(attr="insert" | "remove" | "pop")):
            return [_Slot(None), *_optional(slots)]
    return slots


def _optional(slots: list[_Slot]) -> list[_Slot]:
    return [replace(slot, is_certain=False) for slot in slots]
