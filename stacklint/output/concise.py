"""One line for each finding, as editors and grep like it."""

import click

from stacklint.lint.results.report import Diagnostic, Report
from stacklint.output.terminal import one_line
from stacklint.output.text import COLOURS, summary


def render_report(report: Report) -> str:
    return "\n".join([*map(_line, report.findings), summary(report)])


def _line(finding: Diagnostic) -> str:
    kind = click.style(f"{finding.severity}[{finding.rule}]", fg=COLOURS[finding.severity], bold=True)
    return f"{one_line(str(finding.span))}: {kind}: {one_line(finding.message)}"
