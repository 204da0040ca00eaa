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
from stacklint import Agent, Snapshot
from stacklint.lint.rulebook.registry import built_in_rules
(rule,) = [rule for rule in built_in_rules() if rule.name == "token-budget-exceeded"]
agent = Agent(("main",), "plain", None, 0)
print(list(rule.check(agent=agent, snapshot=Snapshot("agent.py"))), {"toktok", "ctok"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[] set()\n"


TEAM = """
    from datetime import datetime
    from deepagents import create_deep_agent
    from langchain.agents.middleware import dynamic_prompt

    @dynamic_prompt
    def clock(request):
        return f"{request.system_prompt} It is {datetime.now():FORMAT}."

    helper = dict(name="helper", description="Helps.", system_prompt="Help.")
    agent = create_deep_agent("anthropic:claude-sonnet-4-6", middleware=[clock], subagents=[helper])
"""


def test_the_budget_of_one_agent(project):
    project.write("agent.py", TEAM.replace("FORMAT", "%Y"))
    tables = "[tool.stacklint.budget.main]\nmax-tokens = 9000\n[tool.stacklint.budget.helpre]\nmax-tokens = 9000"
    tables += "\n[tool.stacklint.budget.'main/general-purpose']\nmax-tokens = 9000"
    project.write("pyproject.toml", f"[tool.stacklint]\nmax-tokens = 100\n{tables}")

    checked, counted = project.run("check"), project.run("tokens")

    for result in (checked, counted):
        output = result.stdout + result.stderr
        assert result.exit_code == 1
        assert output.count("tokens on every call") == output.count("`main -> helper` costs") == 1
        assert "the budget `helpre` matches no agent; did you mean `helper`?" in output


def test_a_clock_falls_short_of_the_cached_share(project):
    project.write("pyproject.toml", "[tool.stacklint]\nmin-cached-share = 0.8\nselect = ['cached-share-too-low']")
    project.write("agent.py", TEAM.replace("FORMAT", "%Y"))
    assert project.run("check", "--fail-on-partial").exit_code == 0

    project.write("agent.py", TEAM.replace("FORMAT", "%H:%M:%S"))
    (finding,), counted = project.json("check")["findings"], project.run("tokens", "--rehearse")

    assert finding["line"] in (5, 6)
    assert "`clock` changes the prompt in 18 of 19 requests" in finding["notes"][0]
    assert counted.exit_code == 1 and finding["message"] in counted.stderr


def test_a_share_that_is_not_known_does_not_pass(project):
    project.write("pyproject.toml", "[tool.stacklint]\nmin-cached-share = 0.1")
    project.write("agent.py", TEAM.replace("{datetime.now():FORMAT}", "{request.messages[2:] and input()}"))

    assert "cached-share-too-low" in project.json("check")["targets"][0]["skipped_rules"]
    assert project.run("tokens", "--rehearse").exit_code == 2
