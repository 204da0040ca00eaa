"""The items of a list that is put together from parts, some of them conditional."""

import ast
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from stacklint.syntax.builders import called_name
from stacklint.syntax.follow import Follower, Node

COLLECTIONS = ("frozenset", "list", "set", "sorted", "tuple")
_MAX_NESTING = 8


@dataclass(frozen=True)
class _Slot:
    item: Node | None
    """None stands for any number of items that we cannot see."""
    is_certain: bool = False


def items_at(follower: Follower, collection: Node, position: int) -> list[Node | None]:
    """Every item that could stand at a position. None is one that is not written out."""
    found: list[Node | None] = []
    earliest, latest = 0, 0.0
    for slot in _slots(follower, collection, _MAX_NESTING):
        width = 1 if slot.item else math.inf
        if earliest <= position < latest + width:
            found.append(slot.item)
        earliest, latest = earliest + slot.is_certain, latest + width
    return found


def _slots(follower: Follower, collection: Node, depth: int) -> list[_Slot]:
    if not depth:
        return [_Slot(None)]
    collection = follower.origin(collection)
    slots = list(_written(follower, collection, depth - 1))
    for edit in follower.edits_of(collection):
        slots = _edited(follower, slots, edit, depth - 1)
    return slots


def _written(follower: Follower, collection: Node, depth: int) -> Iterator[_Slot]:
    match collection.syntax:
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
            for item in items:
                if isinstance(item, ast.Starred):
                    yield from _slots(follower, collection.at(item.value), depth)
                else:
                    yield _Slot(collection.at(item), is_certain=True)
        case ast.BinOp(op=ast.Add(), left=left, right=right):
            yield from _slots(follower, collection.at(left), depth)
            yield from _slots(follower, collection.at(right), depth)
        case ast.IfExp(body=first, orelse=second) | ast.BoolOp(op=ast.Or(), values=[first, second]):
            yield from _optional(_slots(follower, collection.at(first), depth))
            yield from _optional(_slots(follower, collection.at(second), depth))
        case ast.Call(args=[inner]) as call if called_name(call) in COLLECTIONS:
            yield from _slots(follower, collection.at(inner), depth)
        case _:
            returned = follower.returned_by(collection)
            yield from _slots(follower, returned, depth) if returned else [_Slot(None)]


def _edited(follower: Follower, slots: list[_Slot], edit: Node, depth: int) -> list[_Slot]:
    """An edit may be skipped, or run after the list was used, so what it adds is never certain."""
    repeats = [_Slot(None)] if any(isinstance(above, ast.For | ast.While) for above in edit.ancestors()) else []
    match edit.syntax:
        case ast.Call(func=ast.Attribute(attr="append"), args=[item]):
            return [*slots, *repeats, _Slot(edit.at(item))]
        case ast.Call(func=ast.Attribute(attr="extend"), args=[more]) | ast.AugAssign(op=ast.Add(), value=more):
            return [*slots, *repeats, *_optional(_slots(follower, edit.at(more), depth))]
        case ast.Call(func=ast.Attribute(attr="insert"), args=[ast.Constant(value=0), item]):
            return [*repeats, _Slot(edit.at(item)), *slots]
        case ast.Call(func=ast.Attribute(attr="insert" | "remove" | "pop")):
            return [_Slot(None), *_optional(slots)]
    return slots


def _optional(slots: list[_Slot]) -> list[_Slot]:
    return [replace(slot, is_certain=False) for slot in slots]
