import pytest
from support.workflow import APPENDED, CLEAN, CRASHING, add_rule, configure, rules_found

import stacklint


@pytest.mark.parametrize(
    ("settings", "flags", "found"),
    [
        ('select = ["hooks"]', [], False),
        ('ignore = ["stack"]', [], False),
        ('select = ["subclass-appended"]\nignore = ["stack"]', [], True),
        ('select = ["stack"]\nignore = ["subclass-appended"]', [], False),
        ('ignore = ["subclass-appended"]', ["--select", "hooks, stack"], True),
        ('ignore = ["subclass-appended"]', ["--ignore", "hooks"], False),
        ("", ["--ignore", "hooks", "--ignore", "subclass-appended"], False),
    ],
)
def test_selection(project, settings, flags, found):
    project.write("agent.py", APPENDED)
    configure(project, settings)
    assert ("subclass-appended" in rules_found(project, *flags)) is found


@pytest.mark.parametrize(
    ("settings", "flags"),
    [
        ('select = ["subclass-apended"]', []),
        ('ignore = ["subclass_appended"]', []),
        ('severity = { subclass-append = "info" }', []),
        ('per-file-ignores = { "*.py" = ["subclas-appended"] }', []),
        ("", ["--select", "Subclass-Appended"]),
    ],
)
def test_an_unknown_rule_suggests_the_nearest(project, settings, flags):
    project.write("agent.py", CLEAN)
    configure(project, settings)
    result = project.run("check", *flags)
    assert result.exit_code == 2
    assert "did you mean `subclass-appended`?" in result.stderr


def test_selecting_nothing_is_not_a_clean_run(project):
    project.write("agent.py", APPENDED)
    result = project.run("check", "--select", "")
    assert (result.exit_code, result.stderr) == (2, "error: `select` and `ignore` leave no rule to run\n")


def test_severity_and_fail_on_decide_the_exit_code(project):
    project.write("agent.py", APPENDED)
    configure(project, 'select = ["stack"]\nfail-on = "error"')
    assert project.run("check").exit_code == stacklint.check().exit_code() == 0
    assert project.run("check", "--fail-on", "warning").exit_code == 1

    configure(project, 'fail-on = "error"\nseverity = { stack = "info", subclass-appended = "error" }')
    assert project.run("check").exit_code == 1
    assert project.run("check", "--exit-zero").exit_code == 0


def test_per_file_ignores_start_at_the_project_folder(project, monkeypatch):
    project.write("demos/old/agent.py", APPENDED)
    project.write("app/agent.py", APPENDED)
    configure(project, 'select = ["stack"]\nper-file-ignores = { "./demos/**" = ["stack"] }')
    monkeypatch.chdir("demos")
    report = project.json("check", "..")
    assert [finding["path"] for finding in report["findings"]] == ["../app/agent.py"]
    assert report["ignored"] == 1


def test_budgets_reach_the_rules_and_flags_override_them(project):
    project.write("agent.py", CLEAN)
    configure(project, 'rule-paths = ["own"]\nmax-tokens = 100\nmax-tool-tokens = 20')
    project.write(
        "own/echo.py",
        """
        from stacklint import Finding, rule

        @rule("info")
        def echo(snapshot):
            budget = snapshot.budget
            yield Finding(f"{budget.max_tokens} {budget.max_tool_tokens}", at=snapshot.roots[0].place)
        """,
    )
    (finding,) = project.json("check", "--select", "echo", "--max-tokens", 7)["findings"]
    assert finding["message"] == "7 20"


@pytest.mark.parametrize(
    "settings",
    [
        'ignore = ["excluded-not-a-set"]',
        'per-file-ignores = { "agent.py" = ["all"] }',
        'severity = { excluded-not-a-set = "info" }',
    ],
)
def test_a_crash_is_never_clean(project, settings):
    project.write("agent.py", CRASHING)
    assert project.run("check").exit_code == 1
    configure(project, settings)
    assert project.run("check").exit_code == 2


def test_a_rule_that_raises_is_never_clean_and_the_others_still_run(project):
    project.write("agent.py", APPENDED)
    add_rule(project, "yield {}['missing']")
    result = project.run("check", "--exit-zero")
    assert result.exit_code == 2
    assert "the rule `house-rule` raised KeyError" in result.stderr
    assert "subclass-appended" in result.stdout
