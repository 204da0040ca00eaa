"""A fix with its places resolved: changes to the text of files, and how they reach the bytes."""

import bisect
import functools
import hashlib
import io
import re
import tokenize
from collections.abc import Iterable
from dataclasses import dataclass


class Unfixable(Exception):
    """The source is not what an edit expects, so the fix is left out."""


@dataclass(frozen=True, order=True)
class TextChange:
    path: str
    """The file's absolute path."""
    digest: str
    """The digest of the text that the offsets are in."""
    start: int
    """An offset in characters, with each line end as one."""
    end: int
    text: str
    last_line: int
    """The lines after this one move down by `lines_added`."""
    lines_added: int

    def collides_with(self, other: "TextChange") -> bool:
        """Equal changes do not: they are made once."""
        if self.path != other.path or self == other:
            return False
        return self.start == other.start or (self.start < other.end and other.start < self.end)


@dataclass(frozen=True)
class Patch:
    title: str
    safe: bool
    changes: tuple[TextChange, ...]


@functools.lru_cache(maxsize=8)
def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def changed_text(text: str, changes: Iterable[TextChange]) -> str:
    for change in sorted(set(changes), reverse=True):
        text = text[: change.start] + change.text + text[change.end :]
    return text


def decoded(data: bytes) -> tuple[str, str]:
    """The text of a Python file with its own line ends, and its encoding."""
    encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
    return data.decode(encoding), encoding


def changed_bytes(data: bytes, changes: Iterable[TextChange]) -> bytes:
    """Every byte outside the changes stays as it is. New lines end as the file's first line does."""
    try:
        text, encoding = decoded(data)
        if text.encode(encoding) != data:
            raise Unfixable("its encoding would change other text")
        return _keeping_line_ends(text, changes).encode(encoding)
    except (SyntaxError, UnicodeError) as error:
        raise Unfixable("the new text does not fit its encoding") from error


def _keeping_line_ends(text: str, changes: Iterable[TextChange]) -> str:
    digest = digest_of(re.sub(r"\r\n?", "\n", text))
    first_end = re.search(r"\r\n?|\n", text)
    line_end = first_end[0] if first_end else "\n"
    pairs = [match.start() - before for before, match in enumerate(re.finditer("\r\n", text))]
    for change in sorted(set(changes), reverse=True):
        if change.digest != digest:
            raise Unfixable("it has changed since it was inspected")
        start, end = (offset + bisect.bisect_left(pairs, offset) for offset in (change.start, change.end))
        text = text[:start] + change.text.replace("\n", line_end) + text[end:]
    return text
