"""Text that has left one place of a prompt or a description, and has come to another."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from stacklint.compare.change import LockChange
from stacklint.wording import counted, shortened

MIN_CHARACTERS = 20
"""A shorter run of lines, such as a rule or a heading, may come back elsewhere by chance."""
MAX_QUOTED = 70
_PROSE = ("prompt-changed", "description-changed", "tool-description-changed")


def with_moves(changes: Sequence[LockChange]) -> list[LockChange]:
    prose = [change for change in changes if change.kind in _PROSE]
    texts = {sign: {line for change in prose for line in _lines(change, sign)} for sign in "+-"}
    both = texts["+"] & texts["-"]
    return [_marked(change, both) if both and change.kind in _PROSE else change for change in changes]


def shown_lines(change: LockChange) -> Iterator[str]:
    """Its diff, with one line in the place of each run that has only moved."""
    runs = itertools.groupby(enumerate(change.diff), lambda each: each[1][0] if each[0] in change.moved else "")
    for sign, run in runs:
        lines = [line for _, line in run]
        if sign:
            texts = [line[1:].strip() for line in lines if line[1:].strip()]
            where = "here" if sign == "+" else "away"
            yield f"~ moved {where}, {counted(len(texts), 'line')}: {shortened(texts[0], MAX_QUOTED)}"
        else:
            yield from lines


def _lines(change: LockChange, sign: str) -> list[str]:
    return [line[1:] for line in change.diff if line[0] == sign and line[1:].strip()]


def _marked(change: LockChange, both: set[str]) -> LockChange:
    is_reordered = Counter(_lines(change, "+")) == Counter(_lines(change, "-"))
    moved: set[int] = set()

    def sign_if_moved(numbered: tuple[int, str]) -> str:
        line = numbered[1]
        return line[0] if line[0] in "+-" and (line[1:] in both or not line[1:].strip()) else ""

    for sign, run in itertools.groupby(enumerate(change.diff), sign_if_moved):
        lines = dict(run)
        if sign and sum(len(line[1:].strip()) for line in lines.values()) >= (1 if is_reordered else MIN_CHARACTERS):
            moved |= lines.keys()
    if not moved:
        return change
    edits = (line for number, line in enumerate(change.diff) if number not in moved)
    is_edited = any(line[0] in "+-" and line[1:].strip() for line in edits)
    how = "some of the text has only moved" if is_edited else "the text has only moved"
    return replace(change, message=f"{change.message}: {how}", moved=frozenset(moved))
