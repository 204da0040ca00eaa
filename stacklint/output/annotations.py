"""What the formats for CI services share. None of them may show a target that was not seen as clean."""

import os
from collections.abc import Iterator
from pathlib import Path

from stacklint.kit.declaring import Severity
from stacklint.lint.results.report import Diagnostic, Report, Span
from stacklint.output.terminal import safe


def target_problems(report: Report) -> Iterator[Diagnostic]:
    """Each failure and gap, in the shape of a finding."""
    for target in report.targets:
        problems = [("target-failed", Severity.ERROR, target.failure)] if target.failure else []
        problems += [("target-partial", Severity.WARNING, gap) for gap in target.gaps]
        for kind, severity, problem in problems:
            span = problem.span or Span(target.target.rpartition(":")[0] or target.target)
            yield Diagnostic(kind, severity, f"{target.target}: {problem.message}", problem.help, "", span)


def description(finding: Diagnostic) -> str:
    cell = f"cell {finding.span.cell}, line {finding.span.line}: " if finding.span.cell else ""
    footers = [*(f"note: {note}" for note in finding.notes), *([f"help: {finding.help}"] if finding.help else [])]
    return safe("\n".join([cell + finding.message, *footers]))


def in_file(span: Span) -> Span:
    """A cell's lines mean nothing in the notebook's file, so `description` gives them instead."""
    return Span(span.path, label=span.label) if span.cell else span


def repository_path(span: Span) -> str:
    """CI services want paths from the root of the checkout, wherever the job ran."""
    root = os.environ.get("GITHUB_WORKSPACE") or os.environ.get("CI_PROJECT_DIR")
    file = Path(span.path).resolve()
    if root and file.is_relative_to(Path(root).resolve()):
        return file.relative_to(Path(root).resolve()).as_posix()
    return span.path
