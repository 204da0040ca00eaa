import json
import re
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest
from support.workflow import APPENDED, CLEAN, add_rule, configure

from stacklint.cli.check_options import FORMATS

SARIF_SCHEMA = json.loads((Path(__file__).parent / "sarif_schema" / "sarif-schema-2.1.0.json").read_bytes())
AWKWARD = "100%0A <b>&]]> [a](b) {0} \x1b[31m \x00 \uffff \u202e 名\r\n::error::x ##[group]"


@pytest.fixture(autouse=True)
def _outside_ci(monkeypatch):
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)
    monkeypatch.delenv("CI_PROJECT_DIR", raising=False)


@pytest.fixture
def report(project):
    """Runs `check` on a warning, and on a target that fails."""
    configure(project, 'select = ["stack"]')
    project.write("my app/agent.py", APPENDED)
    return lambda name, *more: project.run("check", "my app/agent.py", *more, "--format", name).stdout


def valid_sarif(text):
    log = json.loads(text)
    jsonschema.Draft4Validator(SARIF_SCHEMA).validate(log)
    return log["runs"][0]


def test_concise(report):
    finding, _summary = report("concise").splitlines()
    assert finding.startswith("my app/agent.py:5:7: warning[subclass-appended]: `Patcher` runs beside")


def test_sarif(report):
    run = valid_sarif(report("sarif", "gone.py"))
    (result,) = run["results"]
    rule = run["tool"]["driver"]["rules"][result["ruleIndex"]]
    assert rule["id"] == result["ruleId"] == "subclass-appended"
    assert "## Why it matters" in rule["help"]["markdown"]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20app/agent.py"},
        "region": {"startLine": 5, "startColumn": 7, "endLine": 5, "endColumn": 14},
    }
    assert result["relatedLocations"][0]["physicalLocation"]["region"]["startLine"] == 11
    (invocation,) = run["invocations"]
    assert invocation["executionSuccessful"] is False
    assert "gone.py: there is no such file" in invocation["toolExecutionNotifications"][0]["message"]["text"]


def test_fingerprints_survive_moved_lines(project, report):
    def prints():
        sarif = [result["partialFingerprints"] for result in valid_sarif(report("sarif"))["results"]]
        return sarif, [issue["fingerprint"] for issue in json.loads(report("gitlab"))]

    before = prints()
    project.write("my app/agent.py", f"import os\n\n{APPENDED}")
    assert all(before)
    assert prints() == before


def test_equal_findings_have_different_fingerprints(project):
    add_rule(project, 'yield Finding("the same", at=agent.place)', settings='select = ["custom"]')
    project.write("agent.py", CLEAN + CLEAN.replace("agent =", "other ="))
    issues = json.loads(project.run("check", "--format", "gitlab").stdout)
    assert len({issue["fingerprint"] for issue in issues}) == 2


def test_github(report):
    finding, failure, _summary = report("github", "gone.py").splitlines()
    position = "file=my app/agent.py,line=5,endLine=5,col=7,endColumn=14"
    assert finding.startswith(f"::warning {position},title=stacklint (subclass-appended)::`Patcher`")
    assert "%0Ahelp: " in finding
    assert failure.startswith("::error file=gone.py,")


def test_what_was_not_seen_is_among_the_ten_annotations_that_github_shows(project):
    add_rule(project, 'for n in "abcdefghijkl":\n    yield Finding(n, at=agent.place)', settings='select = ["custom"]')
    project.write("agent.py", CLEAN)

    lines = project.run("check", "--no-probe", "--format", "github").stdout.splitlines()

    warnings = [line for line in lines if line.startswith("::warning")]
    assert warnings[0] == "::warning title=stacklint::4 more of this severity are only in the log of this step"
    assert ("target-partial" in warnings[1], len(warnings)) == (True, 14)


def test_paths_start_at_the_checkout(project, report, monkeypatch):
    monkeypatch.setenv("GITHUB_WORKSPACE", str(project.folder.parent))
    assert f"file={project.folder.name}/my app/agent.py," in report("github")


def test_gitlab(report):
    finding, failure = json.loads(report("gitlab", "gone.py"))
    assert (finding["check_name"], finding["severity"]) == ("subclass-appended", "minor")
    assert finding["location"] == {"path": "my app/agent.py", "lines": {"begin": 5, "end": 5}}
    assert (failure["check_name"], failure["location"]["path"]) == ("target-failed", "gone.py")


def test_junit(report):
    suite = ElementTree.fromstring(report("junit", "gone.py"))[0]
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert suite.find("*/failure").get("message").startswith("`Patcher` runs beside")
    assert ElementTree.fromstring(report("junit", "--fail-on", "error")).get("failures") == "0"


def test_a_notebook_is_annotated_at_its_top_with_the_cell_in_the_text(project, report):
    project.write("a.ipynb", json.dumps({"cells": [{"cell_type": "code", "source": APPENDED}]}))
    line = report("github", "a.ipynb").splitlines()[0]
    assert line.startswith("::warning file=a.ipynb,line=1,")
    assert "::cell 1, line 5: " in line


def test_output_goes_to_the_file_and_the_summary_to_stderr(project, report):
    result = project.run("check", "--output", "report.txt")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "1 warning" in result.stderr
    assert (project.folder / "report.txt").read_text() == report("text")


@pytest.mark.parametrize("name", FORMATS)
def test_the_users_text_stays_text(project, name):
    body = f"yield Finding({AWKWARD!a}, at=agent.place, help={AWKWARD!a}, related=[agent.place.argument('model')])"
    add_rule(project, body, settings='select = ["custom"]')
    project.write("a,b::c.py", CLEAN)
    text = project.run("check", "--format", name).stdout
    assert not re.search("[\x00\x1b\r\u202e]", text)
    commands = [line for line in text.splitlines() if line.lstrip().startswith("::")]
    if name == "github":
        (command,) = commands
        assert command.startswith("::warning file=a%2Cb%3A%3Ac.py,")
        assert "::100%250A " in command
    else:
        assert commands == []
    if name == "junit":
        assert "<b>&]]> [a](b)" in ElementTree.fromstring(text).find("*/*/failure").text
    if name == "sarif":
        assert r"\[a\](b) {{0}}" in valid_sarif(text)["results"][0]["message"]["text"]
    if name == "json":
        assert json.loads(text)["findings"][0]["message"] == AWKWARD
