"""Applying patches to the user's files, and undoing that."""

import difflib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from stacklint.atomic import write_atomically
from stacklint.errors import StacklintError
from stacklint.lint.results.patch import TextChange, Unfixable, changed_bytes, decoded
from stacklint.paths import shown

_LINE = re.compile(r"[^\n]*\n|[^\n]+")


@dataclass(frozen=True)
class Rewrite:
    file: Path
    old: bytes
    new: bytes

    def write(self) -> None:
        write_atomically(self.file, self.new)

    def undo(self) -> None:
        """What someone else has saved since is theirs, and stays."""
        if self.file.is_file() and self.file.read_bytes() == self.new:
            write_atomically(self.file, self.old)

    def diff(self) -> Iterator[str]:
        old, new = (_LINE.findall(decoded(data)[0]) for data in (self.old, self.new))
        for line in difflib.unified_diff(old, new, f"a/{shown(self.file)}", f"b/{shown(self.file)}"):
            yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def plan_rewrites(changes: Iterable[TextChange], folders: Sequence[Path]) -> list[Rewrite]:
    """Raises `StacklintError` if a file cannot take its changes, or is not the project's own."""
    by_path: dict[str, list[TextChange]] = {}
    for change in changes:
        by_path.setdefault(change.path, []).append(change)
    rewrites = []
    for path, own in sorted(by_path.items()):
        try:
            file = _writable(Path(path).resolve(), folders)
            old = file.read_bytes()
            rewrites.append(Rewrite(file, old, changed_bytes(old, own)))
        except (Unfixable, OSError) as error:
            raise StacklintError(f"{shown(path)} is left alone: {getattr(error, 'strerror', error)}") from error
    return rewrites


def _writable(file: Path, folders: Sequence[Path]) -> Path:
    installed = {"site-packages", "dist-packages"} & set(file.parts)
    if installed or not any(file.is_relative_to(folder) for folder in folders):
        raise Unfixable("it is outside the project")
    if not file.stat().st_mode & 0o222 or not os.access(file, os.W_OK):
        raise Unfixable("it is read-only")
    return file
