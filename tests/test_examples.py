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
