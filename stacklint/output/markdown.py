"""Markdown in which the user's text stays text."""

import re

from stacklint.output.terminal import one_line


def code(text: str) -> str:
    padding = " " if "`" in text else ""
    return f"{_fence(text, shortest=1)}{padding}{one_line(text)}{padding}{_fence(text, shortest=1)}"


def code_block(text: str, language: str) -> str:
    return f"{_fence(text, shortest=3)}{language}\n{text}\n{_fence(text, shortest=3)}"


def _fence(text: str, shortest: int) -> str:
    """More backticks than `text` has in a row."""
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
