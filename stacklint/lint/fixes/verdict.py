"""Whether a batch of fixes did what it promised, judged from the reports before and after."""

import bisect
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

from stacklint.kit.declaring import Severity
from stacklint.lint.results.patch import TextChange
from stacklint.lint.results.report import Diagnostic, Report, TargetResult
from stacklint.paths import shown


def changes_of(batch: Sequence[Diagnostic]) -> set[TextChange]:
    return {change for finding in batch if finding.fix for change in finding.fix.changes}


def objections(batch: Sequence[Diagnostic], before: Report, after: Report) -> Iterator[str]:
    # Past a crash nothing had been seen, so what turns up there is not the fix's doing.
    unblocked = {target for finding in batch for target in finding.stops}
    earlier = {target.target: target for target in before.targets}
    for target in after.targets:
        old = earlier.get(target.target)
        if target.failure and not (old and old.failure):
            yield f"{target.target} then failed: {target.failure.message}"
        elif old and target.target not in unblocked and _shows_less(target, old):
            yield f"{target.target} was then not seen in full: {target.gaps[-1].message}"
    if _stays(batch, before, after):
        yield "the finding stayed"
    if not unblocked:
        yield from (f"it led to `{found.rule}`: {found.message}" for found in _new_faults(batch, before, after))


def _shows_less(target: TargetResult, old: TargetResult) -> bool:
    return len(target.gaps) > len(old.gaps) or bool(target.crash and not old.crash)


def _stays(batch: Sequence[Diagnostic], before: Report, after: Report) -> bool:
    added: dict[str, Counter[int]] = {}
    for change in changes_of(batch):
        if change.lines_added:
            added.setdefault(shown(change.path), Counter())[change.last_line] += change.lines_added
    lines = {path: sorted(own) for path, own in added.items()}
    totals = {path: [0, *itertools.accumulate(added[path][line] for line in own)] for path, own in lines.items()}

    def position(finding: Diagnostic) -> tuple[str, str, int]:
        path, line = finding.span.path, finding.span.line
        moved = totals[path][bisect.bisect_left(lines[path], line)] if path in lines else 0
        return finding.rule, path, line + moved

    fixed = Counter(map(position, batch))
    allowed = Counter(map(position, before.findings)) - fixed
    found = Counter((each.rule, each.span.path, each.span.line) for each in after.findings)
    return any(found[key] > allowed[key] for key in fixed)


def _new_faults(batch: Sequence[Diagnostic], before: Report, after: Report) -> Iterator[Diagnostic]:
    """New errors, and new findings of the rules that were fixed. Not those that a fixed finding stood in for."""
    fixed = {finding.rule for finding in batch}
    uncovered = {name for rule in before.rules if rule.name in fixed for name in rule.supersedes} - fixed
    allowed = Counter((each.rule, each.span.path) for each in before.findings)
    allowed.subtract((each.rule, each.span.path) for each in batch)
    for finding in after.findings:
        allowed[finding.rule, finding.span.path] -= 1
        matters = finding.rule in fixed or (finding.severity is Severity.ERROR and finding.rule not in uncovered)
        if matters and allowed[finding.rule, finding.span.path] < 0:
            yield finding
