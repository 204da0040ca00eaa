"""Linting under a project's settings: selection, severities, own rules, budgets, ignores and the baseline."""

import contextlib
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

from stacklint.errors import StacklintError
from stacklint.kit.declaring import Rule, Severity
from stacklint.lint.engine import Judge, TargetVerdict, in_order, lint, lint_snapshot
from stacklint.lint.results.repeats import merged
from stacklint.lint.results.report import Diagnostic, Report, Span, TargetResult
from stacklint.lint.rulebook.selection import RuleSelection
from stacklint.lint.suppress.baseline import Baseline
from stacklint.lint.suppress.budgets import with_unmatched_budgets
from stacklint.lint.suppress.entries import with_unmatched_entries
from stacklint.lint.suppress.ignores import UNUSED_IGNORE, Ignore, Ignores, unused_finding
from stacklint.paths import shown
from stacklint.settings import Level, Project
from stacklint.snapshot import Budget, Snapshot

_LEVELS = get_args(Level)


def lint_project(
    snapshots: Iterable[Snapshot], project: Project, scope: Sequence[Path] = (), judge: Judge | None = None
) -> Report:
    """Bad settings are refused before the first snapshot is asked for.

    `scope` lists the files and folders of which every target is among the snapshots. Only there can an ignore
    comment be called unused.
    """
    projects = _Projects(project, judge or lint_snapshot)
    comments = _Comments(projects, scope)
    with contextlib.redirect_stdout(sys.stderr):  # A user's rule may print.
        report = lint(comments.reading(snapshots), (), projects.judge)

    found = merged(report.findings, {name for target in report.targets for name in target.agents})
    kept = comments.unsilenced(found)
    unused = comments.unused(report.targets)
    kept += comments.unsilenced(unused)
    ignored = len(found) + len(unused) - len(kept)
    new = kept
    for baseline in projects.baselines.values():
        new = baseline.new_findings(new)
    stopped = {target for finding in new for target in finding.stops}
    applied = projects.projects or [project]
    used = [each.settings for each in applied]
    report = replace(
        report,
        findings=in_order(replace(each, severity=projects.severity(each)) for each in new),
        targets=tuple(target if target.target in stopped else _with_its_crash(target) for target in report.targets),
        rules=projects.rules,
        # The run has one exit code, so the strictest file decides.
        fail_on=Severity(max((each.fail_on for each in used), key=_LEVELS.index)),
        fail_on_partial=any(each.fail_on_partial for each in (project.settings, *used)),
        ignored=ignored,
        baselined=len(kept) - len(new),
    )
    for each in applied:
        report = with_unmatched_entries(report, each, scope, projects.targets_of.get(each.folder, ()))
        report = with_unmatched_budgets(report, each, scope, projects.budgeted)
    return report


class Relinter:
    """Lints again and again, without running the rules on a snapshot that they have already judged."""

    def __init__(self) -> None:
        self._judged: dict[str, tuple[Snapshot, Sequence[Rule], TargetVerdict]] = {}

    def lint(self, snapshots: Sequence[Snapshot], project: Project, scope: Sequence[Path] = ()) -> Report:
        targets = {snapshot.target for snapshot in snapshots}
        self._judged = {target: entry for target, entry in self._judged.items() if target in targets}
        return lint_project(snapshots, project, scope, self._judge)

    def _judge(self, snapshot: Snapshot, rules: Sequence[Rule]) -> TargetVerdict:
        entry = self._judged.get(snapshot.target)
        if entry is None or entry[:2] != (snapshot, rules):
            entry = self._judged[snapshot.target] = (snapshot, rules, lint_snapshot(snapshot, rules))
        return entry[2]


def budget_of(snapshot: Snapshot, run: Project) -> Budget:
    return _project_of(snapshot, run).settings.limits


def _project_of(snapshot: Snapshot, run: Project) -> Project:
    return (run.at(Path(snapshot.settings_file).parent) if snapshot.settings_file else None) or run


def scope_of(arguments: Sequence[str], project: Project) -> list[Path]:
    """What a run on these targets covers. `FILE:NAME` is no path, and so covers no file."""
    if not arguments:
        return [project.folder.resolve() if project.settings.targets else Path.cwd()]
    paths = [Path(argument).resolve() for argument in arguments]
    return [path.parent if path.suffix == ".json" else path for path in paths]


def _with_its_crash(target: TargetResult) -> TargetResult:
    """Silencing the finding that explains a crash does not make the agent build."""
    if target.crash is None:
        return target
    advice = "the finding that explains this is ignored or in the baseline; fix it, so that the agent can be built"
    gaps = tuple(gap for gap in target.gaps if gap.span != target.crash.span)
    return replace(target, failure=replace(target.crash, help=advice), crash=None, gaps=gaps)


class _Projects:
    """Each target is linted under its own settings, and so is each finding that it raises."""

    def __init__(self, run: Project, judge: Judge) -> None:
        self._run, self._judge = run, judge
        self._selections: dict[Path, RuleSelection] = {}
        self.baselines: dict[Path, Baseline] = {}
        self.projects: list[Project] = []
        self.targets_of: dict[Path, list[str]] = {}
        self.of_target: dict[str, RuleSelection] = {}
        self.of_finding: dict[tuple[str, Span], list[RuleSelection]] = {}
        self.budgeted: set[str] = set()
        self._open(run)

    def _open(self, project: Project) -> RuleSelection:
        if project.folder not in self._selections:
            try:
                selection = self._selections[project.folder] = RuleSelection(project)
                if not selection.rules:
                    raise StacklintError("`select` and `ignore` leave no rule to run")
            except StacklintError as error:
                raise StacklintError(
                    str(error) if project is self._run else f"{shown(project.file)}: {error}"
                ) from error
            if project.settings.baseline:
                file = project.folder / project.settings.baseline
                self.baselines[file.resolve()] = Baseline(file)
        return self._selections[project.folder]

    @property
    def rules(self) -> tuple[Rule, ...]:
        return tuple({rule.name: rule for each in self._selections.values() for rule in each.rules}.values())

    def judge(self, snapshot: Snapshot, _rules: Sequence[Rule]) -> TargetVerdict:
        project = _project_of(snapshot, self._run)
        selection = self.of_target[snapshot.target] = self._open(project)
        self.projects += [] if project.folder in self.targets_of else [project]
        self.targets_of.setdefault(project.folder, []).append(snapshot.target)
        agents = [agent for each in (snapshot, *snapshot.scenarios) for agent in each.agents]
        self.budgeted.update(name for name in project.settings.budget if any(each.is_named(name) for each in agents))
        findings, result = self._judge(replace(snapshot, budget=budget_of(snapshot, self._run)), selection.rules)
        for finding in findings:
            self.of_finding.setdefault((finding.rule, finding.span), []).append(selection)
        return findings, result

    def reporting(self, finding: Diagnostic) -> list[RuleSelection]:
        raising = self.of_finding[finding.rule, finding.span]
        return [each for each in raising if not each.ignores_file(finding.rule, finding.span.path)]

    def severity(self, finding: Diagnostic) -> Severity:
        levels = (each.severity(finding.rule, finding.severity) for each in self.reporting(finding))
        return min(levels, key=lambda level: _LEVELS.index(level.value))


class _Comments:
    """The ignores of one run, by comment and by file, and whether the run saw enough to call one unused."""

    def __init__(self, projects: _Projects, scope: Sequence[Path]) -> None:
        self._projects, self._scope = projects, scope
        self._ignores = Ignores()
        self._targets: dict[Ignore, set[str]] = {}

    def reading(self, snapshots: Iterable[Snapshot]) -> Iterator[Snapshot]:
        for snapshot in snapshots:
            for source in (*snapshot.sources.values(), *snapshot.callers.sources.values()):
                for ignore in self._ignores.read(source):
                    self._targets.setdefault(ignore, set()).add(snapshot.target)
            yield snapshot

    def unsilenced(self, findings: Sequence[Diagnostic]) -> list[Diagnostic]:
        left = self._ignores.unsilenced(findings)
        return [finding for finding in left if self._projects.reporting(finding)]

    def unused(self, targets: Sequence[TargetResult]) -> list[Diagnostic]:
        findings = []
        for ignore in self._ignores.unused():
            users = [self._projects.of_target[target] for target in sorted(self._targets[ignore])]
            known = {name: rule for each in users for name, rule in each.known.items()}
            asking = [each for each in users if known[UNUSED_IGNORE] in each.rules]
            if not asking or ignore.rule == UNUSED_IGNORE:
                continue
            has_run = all(any(rule.name == ignore.rule for rule in each.rules) for each in users)
            if ignore.rule not in known or (has_run and self._had_its_chance(ignore, targets)):
                findings.append(finding := unused_finding(ignore, known))
                self._projects.of_finding[finding.rule, finding.span] = asking
        return findings

    def _had_its_chance(self, ignore: Ignore, targets: Sequence[TargetResult]) -> bool:
        file = Path(ignore.span.path).resolve()
        users = [target for target in targets if target.target in self._targets[ignore]]
        return (
            any(file.is_relative_to(path) for path in self._scope)
            # A target that stopped early may not have got as far as importing the file.
            and not any(target.failure or target.crash for target in targets)
            and all(target.status == "ok" and ignore.rule not in target.skipped_rules for target in users)
        )
