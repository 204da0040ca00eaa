"""The budgets whose name fits no agent."""

from collections.abc import Container, Sequence
from dataclasses import replace
from pathlib import Path

from stacklint.lint.results.report import Report
from stacklint.settings import Project
from stacklint.tokens.budget import unmatched_note


def with_unmatched_budgets(report: Report, project: Project, scope: Sequence[Path], matched: Container[str]) -> Report:
    """A note for each, if the run had every target of the project. `scope` is what it covered."""
    is_covered = any(project.folder.resolve().is_relative_to(path) for path in scope)
    if not is_covered or not report.targets or any(each.failure or each.crash for each in report.targets):
        return report
    (first, *others), agents = report.targets, [name for each in report.targets for name in each.agents]
    notes = [unmatched_note(name, agents) for name in project.settings.budget if name not in matched]
    return replace(report, targets=(replace(first, notes=(*first.notes, *notes)), *others))
