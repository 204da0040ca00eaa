"""The quick fixes of a finding: its rule's own, and a comment that silences it."""

import contextlib
import io
import re
import tokenize
from collections.abc import Callable, Sequence
from pathlib import Path

from lsprotocol import types

from stacklint.editor.documents import InspectedFile
from stacklint.editor.results import absolute
from stacklint.errors import StacklintError
from stacklint.lint.fixes.rewrite import plan_rewrites
from stacklint.lint.results.patch import Patch, digest_of
from stacklint.lint.results.report import Diagnostic

Edits = dict[Path, list[types.TextEdit]]
_NAMES = re.compile(r"#\s*stacklint\s*:\s*ignore\s*\[[^\]]*[^\]\s,](?=[\s,]*\])")


def fix_edits(patch: Patch, document_of: Callable[[Path], InspectedFile], folders: Sequence[Path]) -> Edits | None:
    """None unless each file is still as it was inspected, on disk and in the editor."""
    try:
        plan_rewrites(patch.changes, folders)
    except StacklintError:
        return None
    edits: Edits = {}
    for change in sorted(set(patch.changes)):
        document = document_of(file := absolute(change.path))
        if document.is_edited or digest_of(document.text) != change.digest:
            return None
        replaced = types.Range(document.at_offset(change.start), document.at_offset(change.end))
        edits.setdefault(file, []).append(types.TextEdit(replaced, change.text.replace("\n", document.line_end)))
    return edits


def ignore_edits(finding: Diagnostic, document_of: Callable[[Path], InspectedFile]) -> Edits | None:
    """An ignore comment, on the first of the finding's lines that can end in a comment."""
    for span in (finding.span, *finding.related):
        if (file := Path(span.path)).suffix != ".py":
            continue
        document = document_of(file)
        comments = _comment_columns(document.text)
        for line in range(span.line - 1, span.end_line):
            if line in comments and document.has_line(line):
                text = document.lines[line]
                if names := _NAMES.search(text, comments[line]):
                    start = end = document.position(line, names.end())
                    return {file: [types.TextEdit(types.Range(start, end), f", {finding.rule}")]}
                start, end = document.position(line, len(text.rstrip())), document.end_of(line)
                return {file: [types.TextEdit(types.Range(start, end), f"  # stacklint: ignore[{finding.rule}]")]}
    return None


def _comment_columns(text: str) -> dict[int, int]:
    """Where a comment starts or could start. A line that ends in a string or with a backslash has no such place."""
    columns: dict[int, int] = {}
    with contextlib.suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(text).readline):
            if token.type in (tokenize.COMMENT, tokenize.NL, tokenize.NEWLINE):
                columns.setdefault(token.start[0] - 1, token.start[1])
    return columns
