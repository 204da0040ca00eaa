"""The one runner for every fixture: `bad_*.py` gets its folder's rule on the marked line, `good_*.py` does not."""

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


@pytest.mark.parametrize("rule", RULES)
def test_the_first_fixture(rule, project):
    case = cases_of(rule)[0]
    _, marked = copy_case(case, project.folder)

    assert_judged(stacklint.check(case, rehearse=rule in REHEARSED), case, marked)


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
    rule, name = case.split("/")
    (target,) = report.targets
    own = [finding for finding in report.findings if finding.rule == rule]
    assert "this is a bug" not in (target.reason or ""), case
    assert target.status != "failed", f"{case}: {target.reason}"
    if name.startswith("good_"):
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
