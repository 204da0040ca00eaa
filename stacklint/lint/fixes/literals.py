"""Editing the inside of a string literal, however it is quoted, prefixed or split."""

import ast
import re
from dataclasses import dataclass

from stacklint.lint.fixes.positions import change, extent
from stacklint.lint.results.patch import TextChange, Unfixable, changed_text
from stacklint.snapshot import Source
from stacklint.syntax.values import Value

_COMMENT_OR_PIECE = re.compile(r"""#[^\n]*|([A-Za-z]*)('{3}|"{3}|'|")((?:\\.|[^\\])*?)\2""", re.DOTALL)


@dataclass(frozen=True)
class _QuotedText:
    """What stands between one pair of quotes. Python joins adjacent ones."""

    prefix: str
    quote: str
    start: int
    end: int

    def spell(self, text: str) -> str:
        if "f" in self.prefix:
            text = text.replace("{", "{{").replace("}", "}}")
        return text if "r" in self.prefix else _escaped(text, self.quote)


def quoted(text: str, quote: str = '"') -> str:
    return f"{quote}{_escaped(text, quote)}{quote}"


def is_literal(syntax: ast.AST) -> bool:
    return isinstance(syntax, ast.JoinedStr) or (isinstance(syntax, ast.Constant) and isinstance(syntax.value, str))


def whole_literal(here: Value) -> Value:
    """The f-string, if the node is one of its parts."""
    parent = here.source.parents.get(here.node)
    return here.at(parent) if isinstance(parent, ast.JoinedStr) else here


def replace_text(literal: Value, old: str, new: str) -> list[TextChange]:
    source = literal.source
    changes = [
        change(source, match.start(), match.end(), piece.spell(new))
        for piece in _pieces(literal)
        for match in re.compile(re.escape(piece.spell(old))).finditer(source.text, piece.start, piece.end)
    ]
    return _verified(literal, changes, [text.replace(old, new) for text in _texts(literal.node)])


def append_text(literal: Value, text: str) -> list[TextChange]:
    last = _pieces(literal)[-1]
    *leading, tail = _texts(literal.node)
    return _verified(literal, [change(literal.source, last.end, last.end, last.spell(text))], [*leading, tail + text])


def _pieces(literal: Value) -> list[_QuotedText]:
    if not is_literal(literal.node):
        raise Unfixable("it is not a string literal")
    matches = _COMMENT_OR_PIECE.finditer(literal.source.text, *extent(literal))
    return [_QuotedText(match[1].lower(), match[2], *match.span(3)) for match in matches if match[2]]


def _texts(literal: ast.AST) -> list[str]:
    """The fixed text before, between and after the fields."""
    texts = [""]
    for part in literal.values if isinstance(literal, ast.JoinedStr) else [literal]:
        if isinstance(part, ast.Constant):
            texts[-1] += str(part.value)
        else:
            texts.append("")
    return texts


def _fields(literal: ast.AST) -> list[str]:
    return [ast.dump(part) for part in ast.iter_child_nodes(literal) if isinstance(part, ast.FormattedValue)]


def _verified(literal: Value, changes: list[TextChange], wanted: list[str]) -> list[TextChange]:
    """Python's own parser decides whether the new literal says what was meant."""
    start, end = extent(literal)
    text = changed_text(literal.source.text, changes)
    code = text[start : end + len(text) - len(literal.source.text)]
    match Source("", f"({code})").tree:
        case ast.Module(body=[ast.Expr(value=new)]) if changes and is_literal(new):
            if _texts(new) == wanted and _fields(new) == _fields(literal.node):
                return changes
    raise Unfixable("the text cannot be written in this literal")


def _escaped(text: str, quote: str) -> str:
    def escape(character: str) -> str:
        if character == quote[0]:
            return f"\\{character}"
        as_is = (character.isprintable() and character != "\\") or (character == "\n" and len(quote) == 3)
        return character if as_is else character.encode("unicode_escape").decode()

    return "".join(map(escape, text))
