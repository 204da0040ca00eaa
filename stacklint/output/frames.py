"""Source frames: the user's lines, with the parts that matter underlined."""

import itertools
import re
from collections.abc import Iterator, Sequence

import click

from stacklint.lint.results.report import Span
from stacklint.output.terminal import dim, one_line, safe, width
from stacklint.wording import shortened

MAX_LINE_CHARACTERS = 160
_LEAD = 40
_WORD_START = re.compile(r"\b\w")


def render_frames(primary: Span, related: Sequence[Span], footers: Sequence[tuple[str, str]], colour: str) -> list[str]:
    """`footers` are pairs such as `("help", "...")`."""
    gutter = " " * len(str(max(span.line for span in (primary, *related))))
    spans = sorted((primary, *related), key=lambda span: ((span.path, span.cell) != (primary.path, primary.cell), span))
    lines = []
    for index, (_, grouped) in enumerate(itertools.groupby(spans, lambda span: (span.path, span.cell))):
        group = list(grouped)
        lines.append(f"{gutter}{dim('-->')} {one_line(str(group[0] if index else primary))}")
        if any(span.text for span in group):
            lines += [dim(f"{gutter} |"), *_excerpt(group, primary, gutter, colour)]
    return lines + render_footers(footers, gutter)


def render_footers(footers: Sequence[tuple[str, str]], gutter: str = " ") -> list[str]:
    return [f"{gutter} {dim('=')} {click.style(kind, bold=True)}: {one_line(text)}" for kind, text in footers if text]


def _excerpt(spans: list[Span], primary: Span, gutter: str, colour: str) -> Iterator[str]:
    previous = None
    for span in spans:
        start = span.column - 1
        end = span.end_column - 1 if span.end_line == span.line else len(span.text)
        cut = _start_of_excerpt(span.text, start)
        text = shortened(span.text[cut:], MAX_LINE_CHARACTERS)
        if previous and span.line > previous[0] + 1:
            yield dim("...")
        if previous != (span.line, cut):
            yield f"{dim(f'{span.line:>{len(gutter)}} |')} {_shown(text)}".rstrip()
        previous = (span.line, cut)
        length = max(width(_shown(span.text[start : min(end, cut + len(text))])), 1)
        marks = f"{('^' if span is primary else '-') * length} {one_line(span.label)}".rstrip()
        padding = " " * width(_shown(span.text[cut:start]))
        yield f"{dim(f'{gutter} |')} {padding}{click.style(marks, fg=colour if span is primary else 'blue')}"


def _start_of_excerpt(line: str, marked: int) -> int:
    """A long line is shown from the start of a word, a little before its marked part."""
    if len(line) <= MAX_LINE_CHARACTERS or marked <= _LEAD:
        return 0
    word = _WORD_START.search(line, marked - _LEAD, marked)
    return word.start() if word else marked


def _shown(text: str) -> str:
    return safe(text.replace("\t", "    "))


def title(kind: str, colour: str, message: str) -> str:
    return f"{click.style(kind, fg=colour, bold=True)}: {click.style(one_line(message), bold=True)}"
