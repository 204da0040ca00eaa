import pytest
from support.workflow import CLEAN, add_rule, configure, rules_found

RULE = '''
"""An agent has no name."""
from stacklint import Finding, Severity, rule

@rule(Severity.ERROR)
def {name}(snapshot):
    yield Finding("name it", at=snapshot.roots[0].place)
'''


def test_a_rule_in_a_folder_is_run_listed_and_explained(project):
    project.write("agent.py", CLEAN)
    project.write("own/_limits.py", "MOST = 1\nprint('loading')")
    add_rule(
        project,
        """
        from ._limits import MOST
        print("looking")
        if len(agent.offered_tools) > MOST:
            yield Finding("too many", at=agent.place.argument("system_prompt"))
        """,
    )
    (finding,) = project.json("check", "--select", "custom")["findings"]
    assert (finding["rule"], finding["line"], finding["column"]) == ("house-rule", 3, 72)
    assert "house-rule" in project.run("rules").stdout
    assert "A rule of the house." in project.run("explain", "house-rule").stdout


def test_a_rule_from_an_entry_point(project, monkeypatch):
    project.write("agent.py", CLEAN)
    project.write(".site/team_rules/__init__.py", "")
    project.write(".site/team_rules/naming.py", RULE.format(name="unnamed"))
    project.write(".site/team-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: team\nVersion: 1\n")
    project.write(".site/team-1.dist-info/entry_points.txt", "[stacklint.rules]\nteam = team_rules\n")
    monkeypatch.syspath_prepend(project.folder / ".site")
    assert "unnamed" in rules_found(project, "agent.py")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("import no_such_package", "ModuleNotFoundError: No module named 'no_such_package' (own/bad.py, line 1)"),
        ("def (", "SyntaxError"),
        ("raise SystemExit(0)", "SystemExit"),
        ("from stacklint import rule\n@rule('error')\ndef odd(x): ...", "must take `agent`, `snapshot` or both"),
        ("from stacklint import rule\n@rule\ndef bare(agent): ...", "holds no rule"),
        (RULE.format(name="subclass_appended"), "the name `subclass-appended` is taken"),
        (RULE.format(name="stack"), "the name `stack` is taken"),
        (None, "is not a folder"),
    ],
)
def test_a_bad_rule_is_refused_at_load(project, content, message):
    configure(project, 'rule-paths = ["own"]')
    if content:
        project.write("own/bad.py", content)
    result = project.run("check")
    assert result.exit_code == 2
    assert message in result.stderr


@pytest.mark.parametrize("body", ['yield "text"', 'yield Finding("x", at=None)', "yield Finding(1, at=agent.place)"])
def test_a_malformed_finding_is_blamed_on_its_rule(project, body):
    project.write("agent.py", CLEAN)
    add_rule(project, body)
    result = project.run("check")
    assert result.exit_code == 2
    assert "the rule `house-rule` raised TypeError" in result.stderr
