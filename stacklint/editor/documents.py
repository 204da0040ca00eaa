"""From places in a file as it was inspected to positions in the editor's buffer, which may have been edited since."""

import difflib
import re
from functools import cached_property

from lsprotocol import types
from pygls.workspace import PositionCodec

from stacklint.lint.results.report import Span


class InspectedFile:
    """Lines and columns count from 0 here."""

    def __init__(self, inspected: str | None, buffer: str | None, codec: PositionCodec) -> None:
        """Where one of the two texts is missing, the other stands for both."""
        current = (inspected or "") if buffer is None else buffer.removeprefix("\ufeff")
        self._current, self._codec = re.split(r"\r\n?|\n", current), codec
        self.lines = self._current if inspected is None else inspected.split("\n")
        self.text = "\n".join(self.lines)
        self.line_end = "\r\n" if "\r\n" in current else "\n"

    @property
    def is_edited(self) -> bool:
        return self._current != self.lines

    def has_line(self, line: int) -> bool:
        """Whether the buffer still has it, unchanged."""
        return self._moves.get(line, (0, False))[1]

    def position(self, line: int, column: int) -> types.Position:
        line = min(max(line, 0), len(self.lines) - 1)
        return types.Position(self._moves[line][0], self._codec.client_num_units(self.lines[line][:column]))

    def end_of(self, line: int) -> types.Position:
        return self.position(line, len(self.lines[line]))

    def at_offset(self, offset: int) -> types.Position:
        return self.position(self.text.count("\n", 0, offset), offset - self.text.rfind("\n", 0, offset) - 1)

    def range(self, span: Span) -> types.Range:
        """A span that marks no text stands for its whole line."""
        start, end = (
            self.position(span.line - 1, span.column - 1),
            self.position(span.end_line - 1, span.end_column - 1),
        )
        return types.Range(start, end if end > start else self.end_of(min(span.line, len(self.lines)) - 1))

    @cached_property
    def _moves(self) -> dict[int, tuple[int, bool]]:
        """Where each line is now, or else what took its place, and which of the two."""
        if not self.is_edited:
            return {line: (line, True) for line in range(len(self.lines))}
        blocks = difflib.SequenceMatcher(None, self.lines, self._current).get_opcodes()
        return {
            line: (min(start + line - first, max(end - 1, start), len(self._current) - 1), kind == "equal")
            for kind, first, last, start, end in blocks
            for line in range(first, last)
        }
