"""Workflow commands, which GitHub Actions shows on the lines of a pull request."""

from stacklint.kit.declaring import Severity
from stacklint.lint.results.report import Diagnostic, Report
from stacklint.output.annotations import description, in_file, repository_path, target_problems
from stacklint.output.terminal import safe
from stacklint.output.text import summary

_COMMANDS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.INFO: "notice"}
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def render_report(report: Report) -> str:
    return "\n".join([*map(_command, (*report.findings, *target_problems(report))), summary(report)])


def _command(finding: Diagnostic) -> str:
    span = in_file(finding.span)
    properties = {"file": safe(repository_path(span)), "line": span.line, "endLine": span.end_line}
    if span.line == span.end_line:  # GitHub takes columns only within one line.
        properties |= {"col": span.column, "endColumn": span.end_column}
    properties["title"] = f"stacklint ({finding.rule})"
    listing = ",".join(f"{name}={str(value).translate(_IN_PROPERTY)}" for name, value in properties.items())
    return f"::{_COMMANDS[finding.severity]} {listing}::{description(finding).translate(_IN_MESSAGE)}"
