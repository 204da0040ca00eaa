"""What a user's rule can do with `stacklint.kit`."""

import re
import subprocess
import sys

import pytest
from support.cases import REPOSITORY, copy_case
from support.workflow import configure

from stacklint import kit, snapshot

PAGE = (REPOSITORY / "docs/custom-rules.md").read_text(encoding="utf-8").partition("\n## The kit\n")[2]


def test_our_rules_work_as_copies_in_a_users_folder(project):
    for file in REPOSITORY.glob("rules/*/[a-z]*.py"):
        text = file.read_text(encoding="utf-8").replace(f"\ndef {file.stem}(", f"\ndef my_{file.stem}(")
        project.write(f"own/{file.name}", text.encode())
    configure(project, 'rule-paths = ["own"]')
    cases = ["handler-not-awaited/bad_twin_delegates.py", "guard-not-inherited/bad_sql_guard.py"]
    for case in cases:
        copy_case(case, project.folder)

    found = [(each["rule"], each["line"], each["message"]) for each in project.json("check", *cases)["findings"]]

    for name in (case.partition("/")[0] for case in cases):
        ours = [rest for rule, *rest in found if rule == name]
        assert ours
        assert [rest for rule, *rest in found if rule == f"my-{name}"] == ours


def test_the_rule_on_the_page_works(project):
    project.write("own/hook_prints.py", re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1])
    configure(project, 'rule-paths = ["own"]')
    project.write(
        "agent.py",
        """
        from langchain.agents import create_agent
        from langchain.agents.middleware import before_model

        def say(text):
            print(text)

        @before_model
        def announce(state, runtime):
            say("calling")

        agent = create_agent("anthropic:claude-haiku-4-5", middleware=[announce])
        """,
    )

    assert [(each["rule"], each["line"]) for each in project.json("check")["findings"]] == [("hook-prints", 5)]


@pytest.mark.parametrize("package", [kit, snapshot])
def test_each_name_is_there_and_on_the_page(package):
    assert all(getattr(package, name) for name in package.__all__)
    assert [name for name in package.__all__ if not re.search(rf"`{name}[`(]", PAGE)] == []


def test_declaring_a_rule_loads_none_of_the_rest():
    code = "import sys; from stacklint import rule; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()

    assert [name for name in loaded if re.match(r"stacklint\.(syntax|tokens|kit\.(code|queries))", name)] == []
