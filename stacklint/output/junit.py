"""JUnit XML: a test case for each finding and for each target."""

import re
from xml.etree import ElementTree

from stacklint.lint.results.report import Diagnostic, Report, TargetResult
from stacklint.output.annotations import description
from stacklint.output.terminal import one_line, safe

_NOT_XML = re.compile("[\ufffe\uffff]")
_TALLIES = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def render_report(report: Report) -> str:
    suites = ElementTree.Element("testsuites", name="stacklint")
    suite = ElementTree.SubElement(suites, "testsuite", name="stacklint")
    for target in report.targets:
        _add_target(suite, target)
    for finding in report.findings:
        _add_finding(suite, finding, fails=finding.severity.at_least(report.fail_on))
    for element in (suites, suite):
        element.set("tests", str(len(suite)))
        element.attrib |= {name: str(len(suite.findall(f"*/{tag}"))) for name, tag in _TALLIES.items()}
    ElementTree.indent(suites)
    # As ASCII with character references, it means the same in whatever encoding it is redirected.
    text = _NOT_XML.sub("\ufffd", ElementTree.tostring(suites, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text.encode("ascii", "xmlcharrefreplace").decode()}'


def _add_target(suite: ElementTree.Element, target: TargetResult) -> None:
    case = ElementTree.SubElement(suite, "testcase", classname=one_line(target.target), name="can be inspected")
    if target.reason:
        tag = "error" if target.failure or target.crash or target.broken_rules else "skipped"
        ElementTree.SubElement(case, tag, message=one_line(target.reason)).text = safe(target.reason)


def _add_finding(suite: ElementTree.Element, finding: Diagnostic, *, fails: bool) -> None:
    path, name = one_line(finding.span.path), one_line(f"{finding.rule} at {finding.span}")
    case = ElementTree.SubElement(suite, "testcase", classname=path, name=name, file=path, line=str(finding.span.line))
    if fails:
        detail = ElementTree.SubElement(case, "failure", type=finding.severity.value, message=one_line(finding.message))
    else:
        detail = ElementTree.SubElement(case, "system-out")
    detail.text = description(finding)
