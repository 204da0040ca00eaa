import json

import pytest
from support.workflow import APPENDED, CLEAN, CRASHING, add_rule, configure


@pytest.fixture
def baseline(project):
    configure(project, 'select = ["stack", "excluded-not-a-set"]')
    project.write("app/agent.py", APPENDED)
    result = project.run("check", "--write-baseline", "baseline.json")
    assert (result.exit_code, result.stderr.splitlines()[-1]) == (0, "Wrote 1 finding to baseline.json.")
    return project.folder / "baseline.json"


def test_it_survives_moved_lines_and_another_working_folder(project, baseline, monkeypatch):
    project.write("app/agent.py", "# 新しい\n\n" + APPENDED.replace("Middleware):", "Middleware):  # edited"))
    monkeypatch.chdir("app")
    result = project.run("check", "--baseline", "../baseline.json")
    assert result.exit_code == 0
    assert result.stdout.endswith("1 in the baseline.\n")


def test_a_new_finding_still_fails(project, baseline):
    project.write("other.py", APPENDED)
    configure(project, 'select = ["stack"]\nbaseline = "baseline.json"')
    report = project.json("check")
    assert ([finding["path"] for finding in report["findings"]], report["baselined"]) == (["other.py"], 1)


def test_of_two_equal_findings_the_new_line_is_reported_though_their_figures_changed(project):
    add_rule(project, 'yield Finding(f"{len(agent.system_prompt)} characters", at=agent.place)')
    project.write("agent.py", CLEAN)
    project.run("check", "--select", "house-rule", "--write-baseline", "baseline.json")
    first = 'first = create_deep_agent("anthropic:claude-sonnet-4-6")\n'
    project.write("agent.py", CLEAN.replace("agent = ", f"{first}agent = "))
    report = project.json("check", "--select", "house-rule", "--baseline", "baseline.json")
    assert [finding["line"] for finding in report["findings"]] == [3]

    project.write("agent.py", CLEAN.replace("Help.", "Help them all."))
    assert project.run("check", "--select", "house-rule", "--baseline", "baseline.json").exit_code == 0


def test_writing_it_again_changes_nothing(project, baseline):
    before = baseline.read_bytes()
    configure(project, 'select = ["stack"]\nbaseline = "baseline.json"')
    project.run("check", "--write-baseline", "baseline.json")
    assert baseline.read_bytes() == before


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_it_is_read_as_windows_saves_it(project, baseline, encoding):
    baseline.write_bytes(baseline.read_text().replace("\n", "\r\n").encode(encoding))
    assert project.run("check", "--baseline", "baseline.json").exit_code == 0


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot read the baseline"),
        ('{\n<<<<<<< HEAD\n"version": 1\n=======\n', "baseline.json:2 holds a merge conflict; take either side"),
        ("findings:\n", "is not a stacklint baseline"),
        ('{"version": 1, "findings": [{"rule": "x"}]}', "missing required field"),
        ('{"version": 2, "entries": {}}', "has version 2, and this stacklint reads 1"),
    ],
)
def test_a_bad_file_is_refused(project, content, message):
    if content:
        project.write("baseline.json", content)
    result = project.run("check", "--baseline", "baseline.json")
    assert result.exit_code == 2
    assert message in result.stderr


@pytest.mark.parametrize("broken", [f"import no_such_package\n{CLEAN}", CRASHING])
def test_it_is_not_overwritten_by_a_run_that_missed_a_target(project, baseline, broken):
    before = baseline.read_bytes()
    project.write("app/agent.py", broken)
    assert project.run("check", "--write-baseline", "baseline.json").exit_code == 2
    assert baseline.read_bytes() == before


def test_a_baselined_finding_that_now_crashes_is_not_clean(project):
    project.write("agent.py", CRASHING)
    (finding,) = project.json("check", "--select", "excluded-not-a-set")["findings"]
    entry = {"path": "agent.py", "rule": finding["rule"], "message": finding["message"], "line_hash": ""}
    project.write("baseline.json", json.dumps({"version": 1, "findings": [entry]}))
    result = project.run("check", "--baseline", "baseline.json")
    assert result.exit_code == 2
    assert "1 in the baseline" in result.stdout


@pytest.mark.parametrize("flag", ["--write-baseline", "--output"])
def test_a_forgotten_file_name_does_not_overwrite_the_target(project, flag):
    agent = project.write("agent.py", CLEAN)
    assert project.run("check", flag, "agent.py").exit_code == 2
    assert agent.read_text() == CLEAN


def test_a_fault_met_through_two_targets_is_one_finding_which_either_wording_excuses(project):
    project.write(
        "agent.py",
        """
        from deepagents import create_deep_agent
        from langchain.agents.middleware import HumanInTheLoopMiddleware

        def refund(order: str) -> str:
            "Refund an order."

        def build():
            gate = HumanInTheLoopMiddleware({"refund": True})
            return create_deep_agent("openai:gpt-4.1", [refund], middleware=[gate])
        """,
    )
    project.write("app.py", f"from agent import build\nrefunds = build()\n{CLEAN}")
    configure(project, 'select = ["approval-bypassed"]')
    assert len(project.json("check", "agent.py", "app.py")["findings"]) == 1

    for written, checked in ((["app.py"], ["agent.py", "app.py"]), (["agent.py", "app.py"], ["app.py"])):
        project.run("check", *written, "--write-baseline", "baseline.json")
        report = project.json("check", *checked, "--baseline", "baseline.json")
        assert (report["findings"], report["baselined"]) == ([], 1)


def test_a_finding_that_names_a_temporary_folder_stays_accepted(project):
    backend = "backend=FilesystemBackend(folder, virtual_mode=False), skills=[folder + '/skills/']"
    project.write(
        "agent.py",
        "import tempfile\nfrom deepagents import create_deep_agent\nfrom deepagents.backends import FilesystemBackend\n"
        f"folder = tempfile.mkdtemp(prefix='shop-')\ncreate_deep_agent('anthropic:claude-sonnet-4-6', {backend})",
    )
    project.run("check", "--write-baseline", "base.json")

    assert "`<tmp>/shop-<id>/skills/`" in (project.folder / "base.json").read_text()
    assert project.run("check", "--baseline", "base.json").exit_code == 0
