import subprocess
import sys

import pytest

RULE = "token-budget-exceeded"


@pytest.fixture
def cost(project):
    project.write(
        "agent.py",
        '''
        from langchain.agents import create_agent

        def small() -> str:
            """Say hello."""

        def large(city: str, day: str) -> str:
            """Get the weather in a city on a day, with the wind and the chance of rain."""

        agent = create_agent("anthropic:claude-sonnet-4-6", tools=[small, large], name="planner")
        ''',
    )
    return project.json("tokens", "agent.py")["agents"][0]


def findings(project, *flags):
    return [found for found in project.json("check", "agent.py", *flags)["findings"] if found["rule"] == RULE]


def test_a_budget_that_is_just_met_passes(project, cost):
    flags = ("--max-tokens", cost["total"], "--max-tool-tokens", cost["tools"][1]["total"])
    assert findings(project, *flags) == []
    assert project.run("tokens", "agent.py", *flags).exit_code == 0


def test_an_agent_over_its_budget(project, cost):
    flags = ("--max-tokens", cost["total"] - 1)

    (finding,) = findings(project, *flags)
    result = project.run("tokens", "agent.py", *flags)

    assert finding["line"] == 9
    assert f"`planner` costs {cost['total']:,} tokens" in finding["message"]
    assert result.exit_code == 1
    assert finding["message"] in result.stderr


def test_a_tool_over_the_setting_is_reported_on_its_definition(project, cost):
    project.write("pyproject.toml", f"[tool.stacklint]\nmax-tool-tokens = {cost['tools'][0]['total']}")

    (finding,) = findings(project)

    assert finding["line"] == 6
    assert "the tool `large`" in finding["message"]
    assert project.run("tokens", "agent.py").exit_code == 1
    assert project.run("tokens", "agent.py", "--max-tool-tokens", 1000).exit_code == 0


def test_without_a_budget_the_rule_loads_no_tokenizer():
    script = """
import sys
from stacklint import Snapshot
from stacklint.lint.rulebook.registry import built_in_rules
(rule,) = [rule for rule in built_in_rules() if rule.name == "token-budget-exceeded"]
print(list(rule.check(agent=None, snapshot=Snapshot("agent.py"))), {"toktok", "ctok"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[] set()\n"
