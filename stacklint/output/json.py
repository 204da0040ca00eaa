"""JSON for programs. Keys are added over time, and never removed or renamed."""

import json
from typing import Any

from stacklint.lint.results.report import Diagnostic, Report, Span, TargetResult, Unseen

VERSION = 1


def document(**content: Any) -> str:
    return json.dumps({"version": VERSION, **content}, indent=2)


def render_report(report: Report) -> str:
    return document(
        findings=[finding(found) for found in report.findings],
        targets=[target(each) for each in report.targets],
        sites={"seen": list(map(_span, report.seen_sites)), "unseen": list(map(_span, report.unseen_sites))},
        ignored=report.ignored,
        baselined=report.baselined,
        fixed=report.fixed,
    )


def target(result: TargetResult) -> dict[str, Any]:
    return {
        "target": result.target,
        "status": result.status,
        "reason": result.reason,
        "agents": result.agents,
        "graphs": result.graphs,
        "rehearsed": result.rehearsed,
        "scenarios": result.scenarios,
        "entry": result.entry,
        "skipped_rules": result.skipped_rules,
        "gaps": [_unseen(gap) for gap in result.gaps],
        "skips": [{"rule": skip.rule, "agent": skip.agent, **_unseen(skip.cause)} for skip in result.skips],
        "assumed": [{"what": each.message, "place": each.span and _span(each.span)} for each in result.assumed],
        "placeholders": result.placeholders,
        "notes": result.notes,
        "versions": result.versions,
    }


def finding(found: Diagnostic) -> dict[str, Any]:
    return {
        "rule": found.rule,
        "severity": found.severity,
        "message": found.message,
        "help": found.help,
        "notes": found.notes,
        "agent": found.agent,
        "scenarios": found.scenarios,
        **_span(found.span),
        "fixable": found.fix is not None,
        "fix": found.fix and {"title": found.fix.title, "safe": found.fix.safe},
        "related": [_span(span) for span in found.related],
    }


def _unseen(gap: Unseen) -> dict[str, Any]:
    place = gap.span and _span(gap.span)
    return {"name": gap.name, "reason": gap.message, "help": gap.help, "accepted": gap.accepted, "place": place}


def _span(span: Span) -> dict[str, Any]:
    position = {"line": span.line, "column": span.column, "end_line": span.end_line, "end_column": span.end_column}
    return {"path": span.path, "cell": span.cell or None, **position, "label": span.label}
