"""A GitLab Code Quality report."""

import json
from typing import Any

from stacklint.kit.declaring import Severity
from stacklint.lint.results.report import Diagnostic, Report
from stacklint.lint.suppress.identity import fingerprints
from stacklint.output.annotations import description, in_file, repository_path, target_problems

_SEVERITIES = {Severity.ERROR: "major", Severity.WARNING: "minor", Severity.INFO: "info"}


def render_report(report: Report) -> str:
    findings = [*report.findings, *target_problems(report)]
    paths = [repository_path(finding.span) for finding in findings]
    return json.dumps(list(map(_issue, findings, paths, fingerprints(findings, paths))), indent=2)


def _issue(finding: Diagnostic, path: str, fingerprint: str) -> dict[str, Any]:
    span = in_file(finding.span)
    return {
        "check_name": finding.rule,
        "description": description(finding),
        "severity": _SEVERITIES[finding.severity],
        "fingerprint": fingerprint,
        "location": {"path": path, "lines": {"begin": span.line, "end": span.end_line}},
    }
