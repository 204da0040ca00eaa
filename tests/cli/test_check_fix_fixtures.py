"""The built-in rules' fixes, on their own bad fixtures: each one holds, and a second run has nothing left to do."""

import shutil

import pytest
from support.cases import FIXTURES, needs_deepagents

pytestmark = pytest.mark.long

RULES = [
    "content-treated-as-str",
    "excluded-not-a-set",
    "jump-undeclared",
    "memory-given-as-str",
    "middleware-unknown-tool",
    "override-discarded",
    "profile-key-unmatched",
    "skills-given-as-str",
    "skills-path-is-skill",
    "subagent-unknown-key",
    pytest.param("subclass-appended", marks=needs_deepagents(">=0.7")),
    "task-bad-placeholder",
    pytest.param("task-missing-placeholder", marks=needs_deepagents(">=0.7")),
    "tools-need-responses-api",
]


@pytest.mark.parametrize("rule", RULES)
def test_fixes_hold_and_settle(project, rule):
    shutil.copytree(FIXTURES / rule, project.folder, dirs_exist_ok=True)
    files = sorted(project.folder.glob("bad_*.py"))
    originals = [file.read_text() for file in files]

    result = project.run("check", *files, "--fix", "--unsafe-fixes", "--format", "concise")

    fixed = [file.read_text() for file in files]
    assert fixed != originals
    assert "was not fixed" not in result.stderr
    assert "fixable" not in result.stdout.splitlines()[-1]
    assert [text.count("#") for text in fixed] == [text.count("#") for text in originals]
