"""The edits to a value that is passed somewhere."""

import ast

from stacklint.lint.fixes import literals
from stacklint.lint.fixes.edit_places import EditPlaces
from stacklint.lint.fixes.positions import after, before, change, code_of, extent, replaced
from stacklint.lint.results.patch import TextChange, Unfixable
from stacklint.snapshot import Place
from stacklint.syntax.builders import called_name
from stacklint.syntax.values import Value

_GIVE_STRINGS = ("str", "join", "format", "as_posix", "abspath", "realpath", "fspath", "expanduser")


def to_list(places: EditPlaces, value: Place) -> list[TextChange]:
    if not _is_string(places.written(value).node):
        raise Unfixable("it may not always be a string")
    return _wrapped(places.wrappable(value), "[", "]")


def to_frozenset(places: EditPlaces, value: Place) -> list[TextChange]:
    written = places.written(value)
    match written.node:
        case ast.Call(func=ast.Name(id="frozenset" | "set"), args=[inner], keywords=[]):
            if _is_string(places.origin(written.at(inner)).node):
                return _wrapped(written.at(inner), "{", "}")
        case syntax if _is_string(syntax):
            return _wrapped(places.wrappable(value), "frozenset({", "})")
        case syntax if _is_sequence(syntax):
            return _sequence_as_frozenset(places.wrappable(value))
    raise Unfixable("it is neither a string nor a list")


def replace_string(places: EditPlaces, value: Place, old: str, new: str) -> list[TextChange]:
    written = places.written(value)
    if not isinstance(written.node, ast.Constant) or written.node.value != old or places.is_shared(value):
        raise Unfixable("it is not a literal of its own")
    return [_respelt(written, new)]


def rename_key(places: EditPlaces, key: Place, old: str, new: str) -> list[TextChange]:
    here = places.passed(key)
    match here.node, here.source.parents[here.node]:
        case ast.keyword(), ast.Call(keywords=keywords) if new not in [keyword.arg for keyword in keywords]:
            start, _ = extent(here)
            return [change(here.source, start, start + len(old), new)]
        case ast.Constant(), ast.Dict(keys=keys) if new not in [getattr(each, "value", None) for each in keys]:
            return [_respelt(here, new)]
    raise Unfixable("the key is computed, or the new one is taken")


def replace_text(places: EditPlaces, value: Place, old: str, new: str) -> list[TextChange]:
    ends_in_text = value.steps and value.steps[-1].kind == "text"
    holder = places.written(value if ends_in_text else value.text(old))
    return literals.replace_text(literals.whole_literal(holder), old, new)


def append_text(places: EditPlaces, value: Place, text: str) -> list[TextChange]:
    here = literals.whole_literal(places.written(value))
    while isinstance(here.node, ast.BinOp) and isinstance(here.node.op, ast.Add):
        here = here.at(here.node.right)
    return literals.append_text(here, text)


def insert_before(places: EditPlaces, expression: Place, code: str) -> list[TextChange]:
    here = places.written(expression)
    statement = here.node if isinstance(here.node, ast.Expr) else here.source.parents[here.node]
    if not isinstance(statement, ast.Expr):
        raise Unfixable("its value is used")
    return [before(here.at(statement), code)]


def rename_attribute(places: EditPlaces, expression: Place, new: str) -> list[TextChange]:
    here = places.written(expression)
    if not isinstance(here.node, ast.Attribute):
        raise Unfixable("it is no attribute")
    _, end = extent(here)
    return [change(here.source, end - len(here.node.attr), end, new)]


def _is_string(syntax: ast.AST) -> bool:
    match syntax:
        case ast.BinOp(op=ast.Add(), left=left, right=right):
            return _is_string(left) or _is_string(right)
        case ast.Call():
            return called_name(syntax) in _GIVE_STRINGS
    return literals.is_literal(syntax)


def _is_sequence(syntax: ast.AST) -> bool:
    match syntax:
        case ast.BinOp(op=ast.Add(), left=left, right=right):
            return _is_sequence(left) or _is_sequence(right)
        case ast.Call():
            return called_name(syntax) in ("list", "tuple", "sorted", "split")
    return isinstance(syntax, ast.List | ast.Tuple | ast.ListComp)


def _sequence_as_frozenset(here: Value) -> list[TextChange]:
    """Only the brackets of a display change, so the comments in it stay."""
    if not isinstance(here.node, ast.List | ast.Tuple) or not here.node.elts:
        return _wrapped(here, "frozenset(", ")")
    start, end = extent(here)
    if start == extent(here.at(here.node.elts[0]))[0]:
        raise Unfixable("the tuple has no brackets")
    trailing_comma = isinstance(here.node, ast.Tuple) and code_of(here).endswith(",)")
    closing = end - 2 if trailing_comma else end - 1
    return [change(here.source, start, start + 1, "frozenset({"), change(here.source, closing, end, "})")]


def _wrapped(here: Value, opening: str, closing: str) -> list[TextChange]:
    return [before(here, opening), after(here, closing)]


def _respelt(literal: Value, text: str) -> TextChange:
    return replaced(literal, literals.quoted(text, code_of(literal)[-1]))
