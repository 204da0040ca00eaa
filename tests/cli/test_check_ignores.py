import json

import pytest
from support.workflow import APPENDED, CLEAN, CRASHING, add_rule, commented, configure

IGNORE = "# stacklint: ignore[subclass-appended]"


@pytest.fixture(autouse=True)
def _few_rules(project):
    configure(project, 'select = ["stack", "excluded-not-a-set", "unused-ignore"]')


def messages(project, *arguments):
    return [finding["message"] for finding in project.json("check", *arguments)["findings"]]


@pytest.mark.parametrize("line", [5, 11])
def test_a_comment_on_any_line_of_a_finding_silences_it(project, line):
    project.write("agent.py", commented(APPENDED, line, f"# noqa: E501 {IGNORE} on purpose"))
    result = project.run("check")
    assert result.exit_code == 0
    assert result.stdout.startswith("No findings")
    assert result.stdout.endswith("1 ignored.\n")


@pytest.mark.parametrize(("line", "left"), [(10, ["inner"]), (11, ["outer"])])
def test_a_comment_inside_a_long_call_silences_the_innermost_finding(project, line, left):
    body = 'yield Finding("outer", at=agent.place)\nyield Finding("inner", at=agent.place.argument("middleware"))'
    add_rule(project, body, settings='select = ["custom"]')
    project.write("agent.py", commented(APPENDED, line, "# stacklint: ignore[house-rule]"))
    assert messages(project) == left


def test_a_comment_in_a_notebook_counts_in_its_own_cell_only(project):
    head, call = APPENDED.split("\n\n\nagent")
    cells = [head, commented(f"\n\n\n\npass\nagent{call}", 5, IGNORE)]
    project.write("a.ipynb", json.dumps({"cells": [{"cell_type": "code", "source": cell} for cell in cells]}))
    found = [(each["rule"], each["cell"], each["line"]) for each in project.json("check")["findings"]]
    assert found == [("subclass-appended", 1, 5), ("unused-ignore", 2, 5)]


@pytest.mark.parametrize(
    ("comment", "message", "advice"),
    [
        (IGNORE, "no `subclass-appended` finding points at this line", "remove it"),
        ("# stacklint: ignore[subclass-apended]", "there is no rule `subclass-apended`", "`subclass-appended`?"),
        ("# stacklint: ignore", "this ignore names no rule", "ignore[rule-name]"),
    ],
)
def test_an_ignore_that_matches_nothing_is_reported(project, comment, message, advice):
    project.write("agent.py", commented(CLEAN, 3, comment))
    (finding,) = project.json("check", "agent.py")["findings"]
    assert (finding["rule"], finding["line"]) == ("unused-ignore", 3)
    assert message in finding["message"]
    assert advice in finding["help"]


def test_each_rule_of_a_comment_is_judged_alone(project):
    project.write("agent.py", commented(APPENDED, 5, "# stacklint: ignore[excluded-not-a-set, subclass-appended]"))
    assert messages(project) == ["no `excluded-not-a-set` finding points at this line"]


def test_unused_ignore_can_itself_be_silenced(project):
    project.write("agent.py", commented(CLEAN, 3, "# stacklint: ignore[subclass-appended, unused-ignore]"))
    assert messages(project) == []


def test_an_ignore_of_a_rule_that_did_not_run_is_not_unused(project):
    project.write("agent.py", commented(CLEAN, 3, IGNORE))
    assert messages(project, "--ignore", "stack") == []
    assert messages(project, "--ignore", "unused-ignore") == []


def test_an_ignore_past_a_crash_is_not_unused(project):
    project.write("agent.py", commented(CRASHING, 5, IGNORE))
    assert [finding["rule"] for finding in project.json("check")["findings"]] == ["excluded-not-a-set"]


def test_an_ignore_that_another_target_needs_is_not_unused(project):
    shared, call = commented(APPENDED, 5, IGNORE).split("\n\n\nagent")
    project.write("shared.py", shared)
    project.write("needs.py", f"from deepagents import create_deep_agent\nfrom shared import Patcher\nagent{call}")
    project.write("imports.py", f"import shared\n{CLEAN}")
    assert messages(project) == messages(project, "imports.py") == []

    (project.folder / "needs.py").unlink()
    assert messages(project) == ["no `subclass-appended` finding points at this line"]


def test_ignoring_the_cause_of_a_crash_is_not_clean(project):
    project.write("agent.py", commented(CRASHING, 4, "# stacklint: ignore[excluded-not-a-set]"))
    result = project.run("check")
    assert result.exit_code == 2
    assert "TypeError" in result.stderr
    assert "the finding that explains this is ignored" in result.stderr


def test_unused_ignore_is_listed_and_explained(project):
    assert "unused-ignore" in [rule["name"] for rule in project.json("rules")["rules"]]
    assert "## Use instead" in project.run("explain", "unused-ignore").stdout
