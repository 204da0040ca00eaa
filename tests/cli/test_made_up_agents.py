"""An agent whose model and tools are both made up was not seen."""

import re

import pytest
from support.sources import agent_file

from stacklint.errors import StacklintError
from stacklint.pytest_plugin.session import Inspector

FACTORY = agent_file("def build(model, tools):\n    return create_agent(model, tools, system_prompt='You answer.')")
CALLER = "from factory import build, ping\nagent = build('anthropic:claude-haiku-4-5', [ping])\n"


@pytest.mark.parametrize("arguments", [(), ("factory.py",)])
def test_it_fails_the_run_until_the_entry_that_is_printed_accepts_it(project, arguments):
    project.write("factory.py", FACTORY)

    result = project.run("check", *arguments)

    assert result.exit_code == 2
    assert result.stdout.startswith("No agent was seen. 0 of 1 construction site seen; not `factory.py:10`.")
    assert "error: agent `main` (factory.py:10): not seen: the agent's model and tools are made up\n" in result.stderr
    assert "next: run `stacklint init`" in result.stderr
    entry, table = re.search(r"add `(.*)` to `(.*)` in pyproject.toml", result.stderr).groups()
    assert entry == 'accept-gaps = ["site:factory.py:build"]'
    project.write("pyproject.toml", f"{table}\n{entry}\n")
    accepted = project.run("check", *arguments)
    assert (accepted.exit_code, "made up: model, tools" in accepted.stderr) == (0, True)


def test_its_findings_are_shown(project):
    layer = "class Audit(AgentMiddleware):\n    def before_modle(self, state, runtime): ...\n"
    factory = "def build(model, tools):\n    return create_agent(model, tools, middleware=[Audit()])"
    project.write(
        "factory.py", agent_file(f"from langchain.agents.middleware import AgentMiddleware\n{layer}{factory}")
    )

    result = project.run("check")

    assert (result.exit_code, "[hook-unknown]" in result.stdout) == (2, True)


def test_a_tool_of_the_project_makes_it_seen(project):
    project.write("factory.py", FACTORY.replace(b"model, tools, system", b"model, [*tools, ping], system"))

    result = project.run("check")

    assert (result.exit_code, "made up: model, tools" in result.stderr) == (0, True)


@pytest.mark.parametrize("arguments", [(), ("factory.py", "main.py"), ("main.py", "factory.py")])
def test_a_site_that_another_target_saw_for_real_passes(project, arguments):
    project.write("factory.py", FACTORY)
    project.write("main.py", CALLER)

    result = project.run("check", *arguments)

    assert (result.exit_code, "1 of 1 construction site seen." in result.stdout) == (0, True)


def test_it_is_within_no_budget(project):
    project.write("factory.py", FACTORY)

    plain, held = project.run("tokens"), project.run("tokens", "--max-tokens", "100000")

    assert (plain.exit_code, "not seen: the agent's model and tools are made up" in plain.stderr) == (0, True)
    assert (held.exit_code, "within the budget" in held.stderr) == (2, True)


def test_the_fixture_refuses_it(project, warm_workers):
    project.write("factory.py", FACTORY)

    with pytest.raises(StacklintError, match=r"`main` was not seen: .* made up"):
        Inspector(project.folder, project.folder, warm_workers).stack("factory.py")
