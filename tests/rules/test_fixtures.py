"""The one runner for every fixture: `bad_*.py` gets its folder's rule on the marked line, `good_*.py` does not."""

import itertools
from dataclasses import replace

import pytest
from support.cases import FIXTURES, copy_case, suits_this_release
from support.pins import assert_pinned

import stacklint
from stacklint.lint.fixes.fixing import Fixer
from stacklint.lint.rulebook.registry import built_in_rules
from stacklint.output.targets import render_target_messages
from stacklint.output.text import render_report

RULES = sorted(rule.name for rule in built_in_rules() if (FIXTURES / rule.name).is_dir())
REHEARSED = {rule.name for rule in built_in_rules() if rule.family == "rehearsal"}


def cases_of(rule):
    files = sorted(file for kind in ("bad", "good") for file in (FIXTURES / rule).glob(f"{kind}_*.py"))
    cases = [f"{rule}/{file.name}" for file in files if suits_this_release(file)]
    return cases or pytest.skip("this release of deepagents cannot have the fault")


def is_good(case):
    return "/good_" in case


def part_about(case, report):
    """A finding in a file that the fixtures share counts for the bad one."""
    others = {target.target for target in report.targets} - {case}
    findings = [
        each for each in report.findings if (each.span.path == case if is_good(case) else each.span.path not in others)
    ]
    return replace(report, findings=findings, targets=[target for target in report.targets if target.target == case])


@pytest.mark.parametrize("rule", RULES)
def test_the_first_bad_and_the_first_good_fixture(rule, project):
    cases = [next(of_a_kind) for _, of_a_kind in itertools.groupby(cases_of(rule), key=is_good)]
    marks = {case: copy_case(case, project.folder)[1] for case in reversed(cases)}

    report = stacklint.check(*cases, rehearse=rule in REHEARSED)

    for case in cases:
        assert_judged(part_about(case, report), case, marks[case])


@pytest.mark.long
@pytest.mark.parametrize("rule", RULES)
def test_fixtures(rule, project):
    printed = []
    for case in cases_of(rule):
        _, marked = copy_case(case, project.folder)

        report = stacklint.check(case, rehearse=rule in REHEARSED)

        assert_judged(report, case, marked)
        printed.append(transcript(report, case, project.folder))
    assert_pinned(f"rules/{rule}", "\n".join(printed))


def assert_judged(report, case, marked):
    rule = case.partition("/")[0]
    (target,) = report.targets
    own = [finding for finding in report.findings if finding.rule == rule]
    assert "this is a bug" not in (target.reason or ""), case
    assert target.status != "failed", f"{case}: {target.reason}"
    if is_good(case):
        assert own == [], case
        return
    assert own, f"{case}: other findings: {[finding.rule for finding in report.findings]}; {target.reason}"
    assert all(finding.help for finding in own), case
    spans = [span for finding in own for span in (finding.span, *finding.related)]
    assert any(span.line <= line <= min(span.end_line, span.line + 2) for span in spans for line in marked), case


def transcript(report, case, folder):
    fixes = "".join(line for rewrite in Fixer([folder], unsafe=True).preview(report) for line in rewrite.diff())
    title = f"=== {case}: {report.targets[0].status}, exit {report.exit_code()}"
    parts = (title, render_target_messages(report.targets), render_report(report), fixes.rstrip("\n"))
    return "".join(f"{part}\n" for part in parts if part)
