"""What a text is put together from."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stacklint.syntax.values import Value


def pieces_of(text: Value) -> Iterator[Value]:
    return (origin for origin in _unfolded(text) if not _parts(origin))


def printed_into(text: Value) -> Iterator[Value]:
    return (origin.at(printed) for origin in _unfolded(text) for printed in _printed_by(origin.node))


def _unfolded(text: Value) -> Iterator[Value]:
    return text.unfolded(lambda origin: map(origin.at, _parts(origin)))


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
