"""What a text is put together from."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stacklint.syntax.values import Value


_MAX_NESTING = 6


def pieces_of(text: Value, depth: int = _MAX_NESTING) -> Iterator[Value]:
    for origin in text.origins():
        parts = _parts(origin) if depth else []
        if not parts:
            yield origin
        for part in parts:
            yield from pieces_of(origin.at(part), depth - 1)


def printed_into(text: Value, depth: int = _MAX_NESTING) -> Iterator[Value]:
    for origin in text.origins() if depth else ():
        yield from map(origin.at, _printed_by(origin.node))
        for part in _parts(origin):
            yield from printed_into(origin.at(part), depth - 1)


def _printed_by(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.FormattedValue(value=printed) | ast.BinOp(op=ast.Mod(), right=printed):
            return printed.elts if isinstance(printed, ast.Tuple) else [printed]
        case ast.Call(func=ast.Name(id="str" | "repr") | ast.Attribute(attr="format"), args=args, keywords=keywords):
            return [*args, *(keyword.value for keyword in keywords)]
    return []


def _parts(text: Value) -> list[ast.expr]:
    match text.node:
        case ast.JoinedStr(values=values):
            return values
        case ast.BinOp(op=ast.Add(), left=left, right=right):
            return [left, right]
        case ast.BinOp(op=ast.Mod(), left=template) | ast.Call(func=ast.Attribute(value=template, attr="format")):
            return [template, *_printed_by(text.node)]
        case ast.Call(args=args, keywords=keywords) if text.called() == "SystemMessage":
            return [*args, *(keyword.value for keyword in keywords if keyword.arg == "content")]
    return _printed_by(text.node)
