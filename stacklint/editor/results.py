"""The outcome of one check, by file. Its paths are absolute, so it is of use in any working folder."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from stacklint.editor.costs import Cost
from stacklint.kit.declaring import Severity
from stacklint.lint.results.report import Diagnostic, Report, Span, TargetResult, Unseen
from stacklint.output.annotations import description, in_file, target_problems
from stacklint.output.targets import advice_on
from stacklint.snapshot import Snapshot

SETTINGS_INVALID = "settings-invalid"


@dataclass(frozen=True)
class Results:
    findings: dict[Path, list[Diagnostic]] = field(default_factory=dict)
    """Each message is complete, with its notes and help."""
    costs: dict[Path, list[Cost]] = field(default_factory=dict)
    texts: dict[Path, str] = field(default_factory=dict)
    """The files as they were inspected."""
    pages: dict[str, str] = field(default_factory=dict)
    """Each rule's page, by its name."""


def results_of(report: Report, snapshots: Sequence[Snapshot], costs: Iterable[Cost], settings: Path) -> Results:
    sources = (each.sources | each.callers.sources for each in snapshots)
    texts = {absolute(path): source.text for each in sources for path, source in each.items()}
    results = Results(texts=texts, pages={rule.name: rule.page for rule in report.rules})
    for finding in (*report.findings, *_problems(report)):
        _add(results, finding, settings)
    for cost in costs:
        results.costs.setdefault(absolute(cost.span.path), []).append(cost)
    return results


def refusal(message: str, settings: Path) -> Results:
    """Nothing was checked."""
    results = Results()
    _add(results, Diagnostic(SETTINGS_INVALID, Severity.ERROR, message, "", "", Span(str(settings))), settings)
    return results


def absolute(path: str) -> Path:
    return Path(os.path.realpath(path))


def _problems(report: Report) -> Iterator[Diagnostic]:
    """A problem that lies in another file shows in the target too, which would otherwise look clean."""
    for target in report.targets:
        gaps = target.open_gaps if report.fail_on_partial else [gap for gap in target.gaps if not gap.accepted]
        own = Span(target.target.rpartition(":")[0] or target.target)
        failure = target.failure and _advised(target.failure, target)
        advised = replace(target, failure=failure, gaps=tuple(_advised(gap, target) for gap in gaps))
        for problem in target_problems(Report((), (advised,))):
            yield problem
            if absolute(problem.span.path) != absolute(own.path) and Path(own.path).is_file():
                yield replace(problem, span=own, related=(replace(problem.span, label="the cause"),))


def _advised(problem: Unseen, target: TargetResult) -> Unseen:
    return replace(problem, help="\n".join(advice_on(problem, target)), settings="")


def _add(results: Results, finding: Diagnostic, fallback: Path) -> None:
    def placed(span: Span) -> Span:
        file = absolute(span.path)
        if file not in results.texts and file.suffix != ".ipynb":
            with contextlib.suppress(OSError):
                results.texts[file] = file.read_text("utf-8-sig", "replace")
        return replace(in_file(span), path=str(file))

    span = placed(finding.span if Path(finding.span.path).is_file() else Span(str(fallback)))
    complete = replace(finding, message=description(finding), span=span, related=tuple(map(placed, finding.related)))
    results.findings.setdefault(Path(span.path), []).append(complete)
