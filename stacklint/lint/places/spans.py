"""From Python's positions, whose columns are UTF-8 bytes, to spans in characters."""

import ast
import re

from stacklint.lint.results.report import Span
from stacklint.paths import shown
from stacklint.snapshot import Site, Source
from stacklint.syntax.builders import FunctionNode
from stacklint.syntax.values import Value


def span_of(here: Value, label: str, fragment: str = "") -> Span:
    """A definition is shown by its name, and a long string by the fragment in it that matters."""
    source, syntax = here.source, here.node
    site = source.site_of(syntax)
    if isinstance(syntax, FunctionNode | ast.ClassDef):
        site = _find(source, site, rf"(?:def|class)\s+({re.escape(syntax.name)})") or site
    elif fragment and isinstance(syntax, ast.Constant) and syntax.value != fragment:
        escaped = re.escape(fragment.partition("\n")[0])
        site = _find(source, site, rf"(?<!\w)({escaped})(?!\w)") or _find(source, site, f"({escaped})") or site
    return span_at(source, site, label)


def span_at(source: Source, site: Site, label: str = "") -> Span:
    text, end_line = _line(source, site.line), site.end_line or site.line
    column = len(text) - len(text.lstrip()) if site.column is None else characters(text, site.column)
    end_text = _line(source, end_line)
    end_column = len(end_text) if site.end_column is None else characters(end_text, site.end_column)
    cell = source.cell_at(site.line)
    above = cell.first_line - 1 if cell else 0
    number = cell.number if cell else 0
    return Span(
        shown(source.path), number, site.line - above, column + 1, end_line - above, end_column + 1, label, text
    )


def characters(line: str, byte_offset: int) -> int:
    return len(line.encode()[:byte_offset].decode(errors="ignore"))


def _line(source: Source, number: int) -> str:
    return source.lines[number - 1] if 0 < number <= len(source.lines) else ""


def _find(source: Source, within: Site, pattern: str) -> Site | None:
    for number in range(within.line, (within.end_line or within.line) + 1):
        text = _line(source, number)
        start = characters(text, within.column or 0) if number == within.line else 0
        if match := re.compile(pattern).search(text, start):
            column, end_column = (len(text[:offset].encode()) for offset in match.span(1))
            return Site(source.path, number, number, column, end_column)
    return None
