"""The one runner for every fixture: `bad_*.py` gets its folder's rule on the marked line, `good_*.py` does not."""

import pytest
from support.cases import FIXTURES, copy_case

import stacklint
from stacklint.lint.registry import built_in_rules

RULES = {rule.name for rule in built_in_rules()}
CASES = sorted(
    file.relative_to(FIXTURES).as_posix()
    for kind in ("bad", "good")
    for file in FIXTURES.glob(f"*/{kind}_*.py")
    if file.parent.name in RULES
)


@pytest.mark.parametrize("case", CASES)
def test_fixture(case, project):
    _, marked = copy_case(case, project.folder)
    rule, name = case.split("/")

    report = stacklint.check(case)

    (target,) = report.targets
    own = [finding for finding in report.findings if finding.rule == rule]
    assert "this is a bug" not in (target.reason or "")
    assert target.status != "failed", target.reason
    if name.startswith("good_"):
        assert own == []
        return
    assert own, f"other findings: {[finding.rule for finding in report.findings]}; {target.reason}"
    assert all(finding.help for finding in own)
    spans = [span for finding in own for span in (finding.span, *finding.related)]
    assert any(span.line <= line <= min(span.end_line, span.line + 2) for span in spans for line in marked), spans
