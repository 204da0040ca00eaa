import shutil

import pytest
from support.cases import REPOSITORY, needs_deepagents

import stacklint


def test_the_clean_example_is_clean(project):
    report = stacklint.check(REPOSITORY / "examples/support_desk.py")

    assert report.findings == ()
    assert report.targets[0].status == "ok"


@needs_deepagents(">=0.7")
def test_the_flawed_example_shows_its_five_pitfalls(project):
    result = project.run("check", REPOSITORY / "examples/pitfalls.py", "--exit-zero", "--format", "concise")

    assert result.exit_code == 0
    assert [finding.rule for finding in stacklint.check(REPOSITORY / "examples/pitfalls.py").findings] == [
        "subclass-appended",
        "profile-key-unmatched",
        "excluded-not-a-set",
        "task-bad-placeholder",
        "task-missing-placeholder",
    ]


@pytest.mark.long
def test_the_shop_keeps_its_policy_offline_until_a_guard_goes(project):
    shutil.copytree(REPOSITORY / "examples/shop", project.folder, dirs_exist_ok=True)
    assert project.run("check").exit_code == 0

    source = (project.folder / "agent.py").read_text()
    project.write("agent.py", source.replace("(GATES), staff_only]", "(GATES)]"))

    assert [each["message"] for each in project.json("check", "--scenario=guest", "--select=policy")["findings"]] == [
        f"guest: main -> task(complaints) -> clerk -> {tool} pauses, and runs if a person approves"
        for tool in ("refund_order", "send_email")
    ]
