"""Markdown in which the user's text stays text."""

import re

from stacklint.output.terminal import one_line


def code(text: str) -> str:
    padding = " " if "`" in text else ""
    return f"{fence(text, shortest=1)}{padding}{one_line(text)}{padding}{fence(text, shortest=1)}"


def fence(text: str, shortest: int) -> str:
    """More backticks than `text` has in a row."""
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
