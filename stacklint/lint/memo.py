"""Linting again and again, without running the rules on a snapshot that they have already judged."""

from collections.abc import Sequence
from pathlib import Path

from stacklint.kit.declaring import Rule
from stacklint.lint.engine import Verdict, lint_snapshot
from stacklint.lint.project import lint_project
from stacklint.lint.results.report import Report
from stacklint.settings import Project
from stacklint.snapshot import Snapshot


class Relinter:
    def __init__(self) -> None:
        self._judged: dict[str, tuple[Snapshot, Sequence[Rule], Verdict]] = {}

    def lint(self, snapshots: Sequence[Snapshot], project: Project, scope: Sequence[Path] = ()) -> Report:
        targets = {snapshot.target for snapshot in snapshots}
        self._judged = {target: entry for target, entry in self._judged.items() if target in targets}
        return lint_project(snapshots, project, scope, self._judge)

    def _judge(self, snapshot: Snapshot, rules: Sequence[Rule]) -> Verdict:
        entry = self._judged.get(snapshot.target)
        if entry is None or entry[:2] != (snapshot, rules):
            entry = self._judged[snapshot.target] = (snapshot, rules, lint_snapshot(snapshot, rules))
        return entry[2]
