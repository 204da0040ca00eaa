"""`--fix`: apply the fixes, inspect again, and keep only those that did what they promised."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from stacklint.errors import StacklintError
from stacklint.lint.fixes.rewrite import Rewrite, plan_rewrites
from stacklint.lint.fixes.verdict import changes_of, objections
from stacklint.lint.results.patch import Change
from stacklint.lint.results.report import Diagnostic, Report
from stacklint.settings import Project

MAX_ROUNDS = 50
"""A fix may uncover the next finding, so it takes rounds. Only rules that undo each other reach this limit."""


class Fixer:
    def __init__(self, folders: Sequence[Path], *, unsafe: bool) -> None:
        """Only the files under `folders` are ever written."""
        self._folders, self._unsafe = folders, unsafe
        self._refused: set[tuple[object, ...]] = set()
        self.notes: list[str] = []
        """Why a fix was not made."""

    def preview(self, report: Report) -> list[Rewrite]:
        return plan_rewrites(changes_of(self._batch(report)), self._folders)

    def fix(self, inspect: Callable[[], Report]) -> Report:
        """The report of what is left."""
        report, fixed = inspect(), 0
        for _ in range(MAX_ROUNDS):
            batch = self._batch(report)
            if not batch:
                break
            # Halving finds the one bad fix among many in few inspections.
            while (after := self._attempt(batch, report, inspect)) is None and len(batch) > 1:
                batch = batch[: len(batch) // 2]
            if after:
                report, fixed = after, fixed + len(batch)
        left = (replace(each, fix=None) if _identity(each) in self._refused else each for each in report.findings)
        return replace(report, findings=tuple(left), fixed=fixed)

    def _batch(self, report: Report) -> list[Diagnostic]:
        """The findings whose fixes can be made together. One that collides waits for the next round."""
        batch: list[Diagnostic] = []
        taken: list[Change] = []
        for finding in report.findings:
            if not finding.fix or not (finding.fix.safe or self._unsafe) or _identity(finding) in self._refused:
                continue
            if any(one.collides_with(other) for one in finding.fix.changes for other in taken):
                continue
            try:
                plan_rewrites(finding.fix.changes, self._folders)
            except StacklintError as error:
                self._refuse(finding, str(error))
            else:
                batch.append(finding)
                taken += finding.fix.changes
        return batch

    def _attempt(self, batch: list[Diagnostic], before: Report, inspect: Callable[[], Report]) -> Report | None:
        rewrites, kept = plan_rewrites(changes_of(batch), self._folders), False
        try:
            for rewrite in rewrites:
                rewrite.write()
            after = inspect()
            objection = next(objections(batch, before, after), None)
            kept = objection is None
        finally:  # An interrupt, too, must not leave a fix that was never verified.
            for rewrite in () if kept else rewrites:
                rewrite.undo()
        if objection and len(batch) == 1:
            self._refuse(batch[0], f"it was rolled back, because {objection}")
        return after if kept else None

    def _refuse(self, finding: Diagnostic, reason: str) -> None:
        self._refused.add(_identity(finding))
        self.notes.append(f"{finding.span}: `{finding.rule}` was not fixed: {reason}")


def own_folders(arguments: Sequence[str], project: Project) -> list[Path]:
    """The project, and the folders of the targets that the user named."""
    paths = [Path(each if Path(each).exists() else each.rpartition(":")[0] or each).resolve() for each in arguments]
    return [project.folder.resolve(), *(path if path.is_dir() else path.parent for path in paths if path.exists())]


def _identity(finding: Diagnostic) -> tuple[object, ...]:
    """It survives the other fixes' moving of lines."""
    return finding.rule, finding.span.path, finding.span.text, finding.message
