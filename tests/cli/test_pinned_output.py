"""Everything that each command prints, in each format."""

import shutil

import pytest
from support.cases import REPOSITORY, needs_deepagents
from support.pins import assert_pinned

pytestmark = [pytest.mark.long, needs_deepagents(">=0.7.32")]

FORMATS = ("text", "concise", "json", "github", "gitlab", "junit")
COMMANDS = {
    "check": [*(f"check pitfalls.py --format {name}" for name in FORMATS), "check pitfalls.py --diff --unsafe-fixes"],
    "show": ["show support_desk.py", "show support_desk.py --format json", "show support_desk.py --format mermaid"],
    "tokens": ["tokens support_desk.py", "tokens support_desk.py --format json"],
    "profile-key": ["profile-key openai:gpt-4.1", "profile-key openai:gpt-4.1 --format json"],
    "lock-and-diff": ["lock support_desk.py", "diff support_desk.py", "diff support_desk.py --format json"],
    "report": ["report support_desk.py -o page.html"],
    "explain": ["explain subclass-appended"],
}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_prints_what_it_did_before(project, name):
    for example in ("pitfalls.py", "support_desk.py"):
        shutil.copy(REPOSITORY / "examples" / example, project.folder)

    results = {line: project.run(*line.split()) for line in COMMANDS[name]}

    assert all(result.exit_code != 2 for result in results.values())
    printed = (
        f"$ stacklint {line}\n{each.stderr}{each.stdout}[exit {each.exit_code}]\n" for line, each in results.items()
    )
    assert_pinned(f"commands/{name}", "\n".join(printed))
