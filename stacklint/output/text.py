"""A report for people."""

from collections import Counter

from stacklint.kit.declaring import Severity
from stacklint.lint.results.report import Diagnostic, Report
from stacklint.output.agent_lines import line_of
from stacklint.output.frames import render_frames, title
from stacklint.output.terminal import one_line
from stacklint.wording import counted, listed, main_library

COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow", Severity.INFO: "cyan"}


def render_report(report: Report) -> str:
    return "\n\n".join([*map(render_finding, report.findings), summary(report)])


def render_finding(finding: Diagnostic) -> str:
    colour = COLOURS[finding.severity]
    footers = [*(("note", note) for note in finding.notes), ("help", finding.help)]
    if finding.fix:
        footers.append(("fix" if finding.fix.safe else "unsafe fix", finding.fix.title))
    heading = title(f"{finding.severity}[{finding.rule}]", colour, finding.message)
    return "\n".join([heading, *render_frames(finding.span, finding.related, footers, colour)])


def summary(report: Report) -> str:
    counts = Counter(finding.severity for finding in report.findings)
    found = ", ".join(
        counted(counts[level], "hint" if level is Severity.INFO else level) for level in Severity if counts[level]
    )
    agents = counted(sum(len(target.agents) for target in report.targets), "agent")
    if graphs := sum(len(target.graphs) for target in report.targets):
        agents += f" and {counted(graphs, 'graph')}"
    libraries = sorted({main_library(target.versions) for target in report.targets} - {""})
    statuses = Counter("side" if target.is_side_file else target.status for target in report.targets)
    sentences = [f"{found or 'No findings'} in {agents}" + (f" ({', '.join(libraries)})." if libraries else ".")]
    has_agents = any(root.kind == "agent" for target in report.targets for root in target.roots)
    if (has_agents or (not graphs and any(target.agents for target in report.targets))) and not any(
        target.rehearsed for target in report.targets
    ):
        sentences.append("Not checked past the first request (see --rehearse).")
    if statuses["failed"] == len(report.targets) and not found and not report.seen_sites:
        sentences = []
    elif report.unseen_sites and not found and not report.seen_sites:
        sentences = ["No agent was seen."]
    sentences += _sites(report)
    if statuses["partial"]:
        sentences.append(f"{counted(statuses['partial'], 'target')} not seen in full.")
    if statuses["side"]:
        sentences.append(f"{counted(statuses['side'], 'side file')} not seen (see --verbose).")
    if statuses["failed"]:
        sentences.append(f"{counted(statuses['failed'], 'target')} not seen.")
    if skipped := {rule for target in report.targets for rule in target.skipped_rules}:
        sentences.append(f"{counted(len(skipped), 'rule')} skipped (see --verbose).")
    return " ".join([*sentences, *_tallies(report)])


def _sites(report: Report) -> list[str]:
    total = len(report.seen_sites) + len(report.unseen_sites)
    others = listed(one_line(line_of(span)) for span in report.unseen_sites)
    count = f"{len(report.seen_sites):,} of {counted(total, 'construction site')} seen"
    return [f"{count}; not {others}." if others else f"{count}."] if total else []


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
