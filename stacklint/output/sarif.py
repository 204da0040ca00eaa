"""SARIF 2.1.0, for GitHub code scanning and other viewers."""

import json
import re
from typing import Any
from urllib.parse import quote

from stacklint import __version__
from stacklint.kit.declaring import Rule, Severity
from stacklint.lint.results.report import Diagnostic, Report, Span
from stacklint.lint.suppress.identity import fingerprints
from stacklint.output.annotations import description, in_file, repository_path, target_problems
from stacklint.output.terminal import safe

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.INFO: "note"}
_LINK = re.compile(r"\[[^\n]*\](?=\()")
_PLACEHOLDER = re.compile(r"\{\d+\}")


def render_report(report: Report) -> str:
    indexes = {rule.name: index for index, rule in enumerate(report.rules)}
    prints = fingerprints(report.findings, (repository_path(finding.span) for finding in report.findings))
    invocation = {
        "executionSuccessful": report.exit_code() != 2,
        "toolExecutionNotifications": [_located(problem) for problem in target_problems(report)],
    }
    run = {
        "tool": {"driver": {"name": "stacklint", "version": __version__, "rules": list(map(_rule, report.rules))}},
        "invocations": [invocation],
        "columnKind": "unicodeCodePoints",
        "results": [
            _result(finding, indexes[finding.rule], fingerprint)
            for finding, fingerprint in zip(report.findings, prints, strict=True)
        ],
    }
    return json.dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


def _rule(rule: Rule) -> dict[str, Any]:
    page = rule.page or rule.name
    return {
        "id": rule.name,
        "shortDescription": {"text": rule.summary or rule.name},
        "fullDescription": {"text": rule.summary or rule.name},
        "help": {"text": page, "markdown": page},
        "defaultConfiguration": {"level": _LEVELS[rule.severity]},
        "properties": {"tags": [rule.family]},
    }


def _result(finding: Diagnostic, rule_index: int, fingerprint: str) -> dict[str, Any]:
    related = [
        {"id": number, **_location(span), "message": _message(safe(span.label) or "related")}
        for number, span in enumerate(finding.related, 1)
    ]
    return {
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        **_located(finding),
        "relatedLocations": related,
        "partialFingerprints": {"stacklint/v1": fingerprint},
    }


def _located(finding: Diagnostic) -> dict[str, Any]:
    return {
        "level": _LEVELS[finding.severity],
        "message": _message(description(finding)),
        "locations": [_location(finding.span)],
    }


def _location(span: Span) -> dict[str, Any]:
    span = in_file(span)
    region = {
        "startLine": span.line,
        "startColumn": span.column,
        "endLine": span.end_line,
        "endColumn": span.end_column,
    }
    uri = quote(repository_path(span), errors="surrogateescape")
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}


def _message(text: str) -> dict[str, str]:
    """Even in plain text, SARIF reads `[a](b)` as a link and `{0}` as a placeholder."""
    text = _LINK.sub(lambda link: re.sub(r"[\\\[\]]", r"\\\g<0>", link[0]), text)
    return {"text": _PLACEHOLDER.sub(r"{\g<0>}", text)}
