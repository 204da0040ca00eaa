"""Linting under a project's settings: selection, severities, own rules, budgets, ignores and the baseline."""

import contextlib
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from stacklint.errors import StacklintError
from stacklint.kit.declaring import Severity
from stacklint.lint.engine import Judge, in_order, lint
from stacklint.lint.results.repeats import merged
from stacklint.lint.results.report import Diagnostic, Report, TargetResult
from stacklint.lint.rulebook.selection import Selection
from stacklint.lint.suppress.baseline import Baseline
from stacklint.lint.suppress.ignores import UNUSED_IGNORE, Ignore, Ignores, unused_finding
from stacklint.settings import Project
from stacklint.snapshot import Budget, Snapshot


def lint_project(
    snapshots: Iterable[Snapshot], project: Project, scope: Sequence[Path] = (), judge: Judge | None = None
) -> Report:
    """Bad settings are refused before the first snapshot is asked for.

    `scope` lists the files and folders of which every target is among the snapshots. Only there can an ignore
    comment be called unused.
    """
    settings, selection = project.settings, Selection(project)
    if not selection.rules:
        raise StacklintError("`select` and `ignore` leave no rule to run")
    baseline = Baseline(project.folder / settings.baseline) if settings.baseline else None
    comments = _Comments(selection, scope)
    budget = Budget(settings.max_tokens, settings.max_tool_tokens)
    with contextlib.redirect_stdout(sys.stderr):  # A user's rule may print.
        report = lint((replace(each, budget=budget) for each in comments.reading(snapshots)), selection.rules, judge)

    found = merged(report.findings, {name for target in report.targets for name in target.agents})
    kept = comments.unsilenced(found)
    unused = comments.unused(report.targets)
    kept += comments.unsilenced(unused)
    ignored = len(found) + len(unused) - len(kept)
    new = baseline.new_findings(kept) if baseline else kept
    stopped = {target for finding in new for target in finding.stops}
    return replace(
        report,
        findings=in_order(replace(each, severity=selection.severity(each.rule, each.severity)) for each in new),
        targets=tuple(target if target.target in stopped else _with_its_crash(target) for target in report.targets),
        fail_on=Severity(settings.fail_on),
        fail_on_partial=settings.fail_on_partial,
        ignored=ignored,
        baselined=len(kept) - len(new),
    )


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


class _Comments:
    """The ignores of one run, by comment and by file, and whether the run saw enough to call one unused."""

    def __init__(self, selection: Selection, scope: Sequence[Path]) -> None:
        self._selection, self._scope = selection, scope
        self._ignores = Ignores()
        self._targets: dict[Ignore, set[str]] = {}

    def reading(self, snapshots: Iterable[Snapshot]) -> Iterator[Snapshot]:
        for snapshot in snapshots:
            for source in snapshot.sources.values():
                for ignore in self._ignores.read(source):
                    self._targets.setdefault(ignore, set()).add(snapshot.target)
            yield snapshot

    def unsilenced(self, findings: Sequence[Diagnostic]) -> list[Diagnostic]:
        left = self._ignores.unsilenced(findings)
        return [finding for finding in left if not self._selection.ignores_file(finding.rule, finding.span.path)]

    def unused(self, targets: Sequence[TargetResult]) -> list[Diagnostic]:
        known = self._selection.known
        if known[UNUSED_IGNORE] not in self._selection.rules:
            return []
        candidates = [each for each in self._ignores.unused() if each.rule != UNUSED_IGNORE]
        judged = [each for each in candidates if each.rule not in known or self._had_its_chance(each, targets)]
        return [unused_finding(each, known) for each in judged]

    def _had_its_chance(self, ignore: Ignore, targets: Sequence[TargetResult]) -> bool:
        file = Path(ignore.span.path).resolve()
        users = [target for target in targets if target.target in self._targets[ignore]]
        return (
            self._selection.known[ignore.rule] in self._selection.rules
            and any(file.is_relative_to(path) for path in self._scope)
            # A target that stopped early may not have got as far as importing the file.
            and not any(target.failure or target.crash for target in targets)
            and all(target.status == "ok" and ignore.rule not in target.skipped_rules for target in users)
        )
