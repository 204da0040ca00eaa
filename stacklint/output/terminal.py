"""Text that is safe and aligned on a terminal."""

import re
from collections.abc import Iterable, Sequence

import click

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_CI_COMMAND = re.compile(r"^(\s*:)(:)|(#)(#(?:vso)?\[)", re.MULTILINE)


def spelt_out(text: str) -> str:
    """Each control character, and each that reorders text, as its escape."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def safe(text: str) -> str:
    """The user's text with control characters spelt out, and with nothing that a CI runner would obey."""
    return _CI_COMMAND.sub(r"\1\3\\\2\4", spelt_out(text))


def one_line(text: str) -> str:
    return safe(text).replace("\n", "\\n").replace("\t", " ")


def width(text: str) -> int:
    from wcwidth import wcswidth

    return max(wcswidth(text), 0)


def heading(text: str) -> str:
    return click.style(one_line(text), bold=True)


def dim(text: str) -> str:
    return click.style(text, dim=True)


def table(
    rows: Iterable[Sequence[object]], headers: Sequence[str] = (), right: Iterable[int] = (), indent: int = 2
) -> str:
    """Plain columns. `right` gives the indexes of those that hold numbers."""
    from tabulate import tabulate

    cells = [[f"{cell:,}" if isinstance(cell, int) else one_line(str(cell)) for cell in row] for row in rows]
    numeric = set(right)
    alignment = ["right" if index in numeric else "left" for index in range(len(cells[0]))] if cells else None
    lines = tabulate(
        cells, [one_line(name) for name in headers], "plain", disable_numparse=True, colalign=alignment
    ).split("\n")
    lines = [" " * indent + line.rstrip() for line in lines]
    return "\n".join([dim(lines[0]), *lines[1:]] if headers else lines)
