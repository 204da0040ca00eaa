"""A report for people."""

from collections import Counter
from collections.abc import Iterable

import click

from stacklint.kit.declaring import Severity
from stacklint.lint.results.report import Diagnostic, Report, TargetResult, Unseen
from stacklint.output.frames import render_footers, render_frames
from stacklint.output.terminal import one_line
from stacklint.wording import counted, listed

COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow", Severity.INFO: "cyan"}


def render_report(report: Report) -> str:
    return "\n\n".join([*map(render_finding, report.findings), summary(report)])


def render_finding(finding: Diagnostic) -> str:
    colour = COLOURS[finding.severity]
    footers = [*(("note", note) for note in finding.notes), ("help", finding.help)]
    if finding.fix:
        footers.append(("fix" if finding.fix.safe else "unsafe fix", finding.fix.title))
    title = _title(f"{finding.severity}[{finding.rule}]", colour, finding.message)
    return "\n".join([title, *render_frames(finding.span, finding.related, footers, colour)])


def summary(report: Report) -> str:
    counts = Counter(finding.severity for finding in report.findings)
    found = ", ".join(
        counted(counts[level], "hint" if level is Severity.INFO else level) for level in Severity if counts[level]
    )
    agents = counted(sum(len(target.agents) for target in report.targets), "agent")
    libraries = sorted({_library(target) for target in report.targets} - {""})
    statuses = Counter(target.status for target in report.targets)
    sentences = [f"{found or 'No findings'} in {agents}" + (f" ({', '.join(libraries)})." if libraries else ".")]
    if statuses["failed"] == len(report.targets) and not found:
        sentences = []
    if statuses["partial"]:
        sentences.append(f"{counted(statuses['partial'], 'target')} only partly seen.")
    if statuses["failed"]:
        sentences.append(f"{counted(statuses['failed'], 'target')} could not be inspected.")
    return " ".join([*sentences, *_tallies(report)])


def _tallies(report: Report) -> list[str]:
    safe = Counter(finding.fix.safe for finding in report.findings if finding.fix)
    tallies = {
        "fixed": report.fixed,
        "fixable with --fix": safe[True],
        "fixable with --fix --unsafe-fixes": safe[False],
        "ignored": report.ignored,
        "in the baseline": report.baselined,
    }
    return [f"{number:,} {what}." for what, number in tallies.items() if number]


def render_target_messages(targets: Iterable[TargetResult]) -> str:
    """Failures, gaps and notes: what goes to stderr, whatever the command and the format."""
    blocks, notes = [], []
    placeholders: set[str] = set()
    for target in targets:
        if target.failure:
            blocks.append(_problem("error", "red", target, target.failure))
        blocks += [_problem("partial", "yellow", target, gap) for gap in target.gaps]
        own = list(target.notes)
        if target.skipped_rules:
            own.append(f"skipped for want of a request: {listed(target.skipped_rules)}")
        if target.entry not in ("", "import") and not target.target.endswith(f":{target.entry.strip('`')}"):
            own.append(f"built by {target.entry}")
        notes += [f"{target.target}: {note}" for note in own]
        placeholders.update(target.placeholders)
    if placeholders:
        notes.append(f"placeholders stood in for {', '.join(sorted(placeholders))}")
    if notes:
        blocks.append("\n".join(f"{click.style('note', bold=True)}: {one_line(note)}" for note in notes))
    return "\n\n".join(blocks)


def _problem(kind: str, colour: str, target: TargetResult, problem: Unseen) -> str:
    footers = [("help", problem.help)]
    body = render_frames(problem.span, (), footers, colour) if problem.span else render_footers(footers)
    return "\n".join([_title(kind, colour, f"{target.target}: {' '.join(problem.message.split())}"), *body])


def _title(kind: str, colour: str, message: str) -> str:
    return f"{click.style(kind, fg=colour, bold=True)}: {click.style(one_line(message), bold=True)}"


def _library(target: TargetResult) -> str:
    return next(
        (f"{name} {target.versions[name]}" for name in ("deepagents", "langchain") if name in target.versions), ""
    )
