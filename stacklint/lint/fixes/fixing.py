"""`--fix`: apply the fixes, inspect again, and keep only those that did what they promised."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from stacklint.errors import StacklintError
from stacklint.lint.fixes.rewrite import Rewrite, plan_rewrites
from stacklint.lint.fixes.verdict import changes_of, objections
from stacklint.lint.results.patch import TextChange
from stacklint.lint.results.report import Diagnostic, Report
from stacklint.settings import Project

MAX_ROUNDS = 50
"""A fix may uncover the next finding, so it takes rounds. Only rules that undo each other reach this limit."""
_BLOCK = 256
"""Only changes within the same so many characters are compared."""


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
        fixable = [each for each in report.findings if each.fix and (each.fix.safe or self._unsafe)]
        batch = _without_collisions(each for each in fixable if _identity(each) not in self._refused)
        return self._writable(batch) or (self._batch(report) if batch else [])

    def _writable(self, batch: list[Diagnostic]) -> list[Diagnostic]:
        """Planning goes through each whole file, so the fixes are planned one by one only to find a bad one."""
        try:
            plan_rewrites(changes_of(batch), self._folders)
        except StacklintError as error:
            if len(batch) > 1:
                return [each for finding in batch for each in self._writable([finding])]
            self._refuse(batch[0], str(error))
            return []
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


def _without_collisions(findings: Iterable[Diagnostic]) -> list[Diagnostic]:
    batch = []
    taken: dict[tuple[str, int], set[TextChange]] = defaultdict(set)
    for finding in findings:
        near = [
            (change, taken[change.path, block])
            for change in changes_of([finding])
            for block in range(change.start // _BLOCK, change.end // _BLOCK + 1)
        ]
        if not any(change.collides_with(other) for change, others in near for other in others):
            batch.append(finding)
            for change, others in near:
                others.add(change)
    return batch


def own_folders(arguments: Sequence[str], project: Project) -> list[Path]:
    """The project, and the folders of the targets that the user named."""
    paths = [Path(each if Path(each).exists() else each.rpartition(":")[0] or each).resolve() for each in arguments]
    return [project.folder.resolve(), *(path if path.is_dir() else path.parent for path in paths if path.exists())]


def _identity(finding: Diagnostic) -> tuple[object, ...]:
    """What tells a finding from the others, even after other fixes have moved its line."""
    return finding.rule, finding.span.path, finding.span.text, finding.message
