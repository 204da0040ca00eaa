"""Workflow commands, which GitHub Actions shows on the lines of a pull request."""

from collections.abc import Iterator, Sequence

from stacklint.kit.declaring import Severity
from stacklint.lint.results.report import Diagnostic, Report
from stacklint.output.annotations import description, in_file, repository_path, target_problems
from stacklint.output.terminal import safe
from stacklint.output.text import summary

MAX_ANNOTATIONS = 10
"""GitHub shows this many of each severity for one step. The rest are only in the log."""
_COMMANDS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.INFO: "notice"}
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def render_report(report: Report) -> str:
    return "\n".join([*_commands(report.findings, list(target_problems(report))), summary(report)])


def _commands(findings: Sequence[Diagnostic], problems: Sequence[Diagnostic]) -> Iterator[str]:
    """Where GitHub would drop some, what was not seen gets half of the room, and one annotation counts the rest."""
    later: list[Diagnostic] = []
    for severity, command in _COMMANDS.items():
        found, unseen = ([each for each in group if each.severity == severity] for group in (findings, problems))
        if (total := len(found) + len(unseen)) > MAX_ANNOTATIONS:
            first = max(MAX_ANNOTATIONS // 2, MAX_ANNOTATIONS - 1 - len(found))
            rest = total - MAX_ANNOTATIONS + 1
            yield f"::{command} title=stacklint::{rest:,} more of this severity are only in the log of this step"
            yield from map(_command, unseen[:first])
            later += [*found, *unseen[first:]]
    crowded = {each.severity for each in later}
    yield from (_command(each) for each in (*findings, *problems) if each.severity not in crowded)
    yield from map(_command, later)


def _command(finding: Diagnostic) -> str:
    span = in_file(finding.span)
    properties = {"file": safe(repository_path(span)), "line": span.line, "endLine": span.end_line}
    if span.line == span.end_line:  # GitHub takes columns only within one line.
        properties |= {"col": span.column, "endColumn": span.end_column}
    properties["title"] = f"stacklint ({finding.rule})"
    listing = ",".join(f"{name}={str(value).translate(_IN_PROPERTY)}" for name, value in properties.items())
    return f"::{_COMMANDS[finding.severity]} {listing}::{description(finding).translate(_IN_MESSAGE)}"
