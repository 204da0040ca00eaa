"""The findings that a team has put off, in a file that names no line numbers."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from stacklint.atomic import write_atomically
from stacklint.errors import StacklintError
from stacklint.lint.results.report import Diagnostic
from stacklint.lint.suppress.identity import line_hash, stable_message, without_temporary_names
from stacklint.paths import shown
from stacklint.wording import merge_conflict

VERSION = 1


class BaselineEntry(msgspec.Struct, frozen=True, order=True, forbid_unknown_fields=True):
    path: str
    """The file's path from the baseline's folder."""
    rule: str
    message: str
    line_hash: str

    @property
    def identity(self) -> tuple[str, str, str]:
        return self.path, self.rule, stable_message(self.message)


class _BaselineHeader(msgspec.Struct):
    version: int


class _BaselineFile(_BaselineHeader, forbid_unknown_fields=True):
    findings: list[BaselineEntry]


class Baseline:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._entries = _read(file)

    def new_findings(self, findings: Sequence[Diagnostic]) -> list[Diagnostic]:
        """Each entry excuses one finding: one on an unchanged line if it can, else any that says the same.

        A finding that is worded in several ways is excused by any of them, and uses them all up.
        """
        on_line = Counter((entry.identity, entry.line_hash) for entry in self._entries)
        anywhere = Counter(entry.identity for entry in self._entries)
        on_changed_lines = []
        for finding in findings:
            entries = _entries(finding, self._file)
            matched = [entry for entry in entries if _take(on_line, (entry.identity, entry.line_hash))]
            anywhere.subtract(entry.identity for entry in matched)
            on_changed_lines += [] if matched else [(finding, entries)]
        return [each for each, entries in on_changed_lines if not sum(_take(anywhere, e.identity) for e in entries)]


def write_baseline(file: Path, findings: Iterable[Diagnostic]) -> None:
    document = _BaselineFile(VERSION, sorted(entry for finding in findings for entry in _entries(finding, file)))
    write_atomically(file, f"{json.dumps(msgspec.to_builtins(document), indent=2)}\n".encode())


def _entries(finding: Diagnostic, baseline: Path) -> list[BaselineEntry]:
    path = Path(os.path.relpath(Path(finding.span.path).resolve(), baseline.parent.resolve()))
    messages = map(without_temporary_names, (finding.message, *finding.repeats))
    return [BaselineEntry(path.as_posix(), finding.rule, message, line_hash(finding)) for message in messages]


def _take(stock: Counter[Any], key: object) -> bool:
    stock[key] -= 1
    return stock[key] >= 0


def _read(file: Path) -> list[BaselineEntry]:
    again = f"`--write-baseline {shown(file)}` makes a new one"
    try:
        content = json.loads(file.read_bytes())
        if (version := msgspec.convert(content, _BaselineHeader).version) != VERSION:
            raise StacklintError(f"{shown(file)} has version {version}, and this stacklint reads {VERSION}; {again}")
        return msgspec.convert(content, _BaselineFile).findings
    except OSError as error:
        raise StacklintError(f"cannot read the baseline {shown(file)}: {error.strerror}; {again}") from error
    except UnicodeError as error:
        raise StacklintError(f"the baseline {shown(file)} is not saved as UTF-8; {again}") from error
    except json.JSONDecodeError as error:
        conflict = merge_conflict(shown(file), error.doc, f"stacklint check --write-baseline {shown(file)}")
        raise StacklintError(conflict or f"{shown(file)} is not a stacklint baseline ({error}); {again}") from error
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise StacklintError(f"{shown(file)} is not a stacklint baseline ({error}); {again}") from error
