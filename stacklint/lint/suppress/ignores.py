"""`# stacklint: ignore[rule, ...]` comments: which findings they silence, and which of them silence nothing."""

import contextlib
import io
import itertools
import re
import tokenize
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from stacklint.kit.declaring import Severity
from stacklint.lint.places.spans import span_at
from stacklint.lint.results.report import Diagnostic, Span
from stacklint.lint.rulebook.catalogue import suggestion
from stacklint.paths import shown
from stacklint.snapshot import Site, Source

UNUSED_IGNORE = "unused-ignore"
_DIRECTIVE = re.compile(r"#\s*stacklint\s*:\s*ignore\b(?:\s*\[([^\]]*)\])?")
_NAME = re.compile(r"[^\s,]+")


@dataclass(frozen=True)
class Ignore:
    rule: str
    """Empty if the comment names none."""
    span: Span

    def spans_around(self, finding: Diagnostic) -> list[Span]:
        """The finding's spans that include the comment's line."""
        here = self.span
        spans = (finding.span, *finding.related) if finding.rule == self.rule else ()
        return [
            span
            for span in spans
            if (span.path, span.cell) == (here.path, here.cell) and span.line <= here.line <= span.end_line
        ]


class Ignores:
    """The comments in every file of a run. One that any target uses is used."""

    def __init__(self) -> None:
        self._by_path: dict[str, list[Ignore]] = {}
        self._used: set[Ignore] = set()

    def read(self, source: Source) -> list[Ignore]:
        path = shown(source.path)
        if path not in self._by_path:
            self._by_path[path] = list(ignores_in(source))
        return self._by_path[path]

    def unsilenced(self, findings: Sequence[Diagnostic]) -> list[Diagnostic]:
        silenced: set[Diagnostic] = set()
        for ignore in itertools.chain(*self._by_path.values()):
            starts = {(span.line, finding) for finding in findings for span in ignore.spans_around(finding)}
            if starts:
                # A comment on a subagent's line is not meant for the whole call around it as well.
                nearest = max(line for line, _ in starts)
                silenced |= {finding for line, finding in starts if line == nearest}
                self._used.add(ignore)
        return [finding for finding in findings if finding not in silenced]

    def unused(self) -> list[Ignore]:
        return [ignore for found in self._by_path.values() for ignore in found if ignore not in self._used]


def ignores_in(source: Source) -> Iterator[Ignore]:
    if not _DIRECTIVE.search(source.text):
        return
    for comment in _comments(source):
        for directive in _DIRECTIVE.finditer(comment.string):
            names = list(_NAME.finditer(comment.string, *directive.span(1))) if directive[1] else []
            for name in names:
                yield Ignore(name[0], _span(source, comment, name))
            if not names:
                yield Ignore("", _span(source, comment, directive))


def unused_finding(ignore: Ignore, known: Collection[str]) -> Diagnostic:
    if not ignore.rule:
        message, advice = "this ignore names no rule", "write `# stacklint: ignore[rule-name]`"
    elif ignore.rule not in known:
        message, advice = f"there is no rule `{ignore.rule}` to ignore", suggestion(ignore.rule, known)
    else:
        message = f"no `{ignore.rule}` finding points at this line"
        alone = ignore.span.text.lstrip().startswith("#")
        advice = "move it to the end of the line that the finding points at" if alone else "remove it"
    return Diagnostic(UNUSED_IGNORE, Severity.WARNING, message, advice, "", ignore.span)


def _comments(source: Source) -> Iterator[tokenize.TokenInfo]:
    # A file that this Python cannot read is reported as such elsewhere.
    with contextlib.suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(source.text).readline):
            if token.type == tokenize.COMMENT:
                yield token


def _span(source: Source, comment: tokenize.TokenInfo, match: re.Match[str]) -> Span:
    number, column = comment.start
    start, end = (len(source.lines[number - 1][: column + offset].encode()) for offset in match.span())
    return span_at(source, Site(source.path, number, number, start, end))
