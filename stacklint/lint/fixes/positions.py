"""From syntax to offsets in its file's text, and to changes there."""

import ast
import functools
import itertools

from stacklint.lint.places.spans import characters
from stacklint.lint.results.patch import TextChange, Unfixable, digest_of
from stacklint.snapshot import Source
from stacklint.syntax.values import Value


def line_start(source: Source, line: int) -> int:
    return _line_starts(source.text)[min(line - 1, len(source.lines))]


@functools.lru_cache(maxsize=8)
def _line_starts(text: str) -> list[int]:
    return [0, *itertools.accumulate(len(line) + 1 for line in text.split("\n"))]


def extent(here: Value) -> tuple[int, int]:
    return extent_of(here.source, here.node)


def extent_of(source: Source, node: ast.AST) -> tuple[int, int]:
    site, lines = source.site_of(node), source.lines
    end_line = site.end_line or site.line
    return (
        line_start(source, site.line) + characters(lines[site.line - 1], site.column or 0),
        line_start(source, end_line) + characters(lines[end_line - 1], site.end_column or 0),
    )


def code_of(here: Value) -> str:
    start, end = extent(here)
    return here.source.text[start:end]


def change(source: Source, start: int, end: int, text: str) -> TextChange:
    above = source.text[:end]
    last_line = above.count("\n") + (0 if above.endswith("\n") or not above else 1)
    lines_added = text.count("\n") - source.text.count("\n", start, end)
    return TextChange(source.path, digest_of(source.text), start, end, text, last_line, lines_added)


def replaced(here: Value, text: str) -> TextChange:
    return change(here.source, *extent(here), text)


def before(here: Value, text: str) -> TextChange:
    start, _ = extent(here)
    return change(here.source, start, start, text)


def after(here: Value, text: str) -> TextChange:
    _, end = extent(here)
    return change(here.source, end, end, text)


def new_line(source: Source, line: int, text: str) -> TextChange:
    """A line that goes above `line`, or at the end of the file."""
    if line > len(source.lines):
        return change(source, len(source.text), len(source.text), f"\n{text}")
    start = line_start(source, line)
    return change(source, start, start, f"{text}\n")


def indent_of(source: Source, statement: ast.stmt) -> str:
    lead = source.lines[statement.lineno - 1][: statement.col_offset]
    if lead.strip():
        raise Unfixable("the statement shares its line")
    return lead
