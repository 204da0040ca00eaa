"""With no target, every command covers what `check` covers."""

import re

import pytest
from support.sources import agent_file

OTHER = """
from langchain.agents import create_agent

def refund() -> str:
    "Refund the order."

agent = create_agent("anthropic:claude-haiku-4-5", [refund], system_prompt="You refund.")
"""


@pytest.fixture
def shop(project):
    project.write("agent.py", agent_file("def make():\n    return BUILD"))
    project.write("billing.py", OTHER)
    project.write("plot.py", "from agent import make\nimport absent\nmake()")
    return project


@pytest.mark.parametrize(("command", "key"), [("tokens", "agents"), ("show", "agents"), ("trace", "traces")])
def test_a_command_finds_the_agents_and_tolerates_a_side_file(shop, command, key):
    found = shop.json(command)

    assert {each["target"] for each in found[key]} == {"agent.py", "billing.py"}
    assert {each["target"]: each["status"] for each in found["targets"]} == {
        "agent.py": "ok",
        "billing.py": "ok",
        "plot.py": "partial",
    }


def test_the_page_has_them_all(shop):
    result = shop.run("report", "-o", "page.html")

    page = (shop.folder / "page.html").read_text(encoding="utf-8")
    assert (result.exit_code, "ping" in page, "refund" in page) == (0, True, True)
    assert {"agent.py", "billing.py"} <= set(
        re.findall(r"\w+\.py", page.partition("</title>")[0].partition("<title>")[2])
    )


def test_a_trace_names_each_target_and_calls_a_tool_only_where_it_is(shop):
    assert "billing.py: main: trace" in shop.run("trace").stdout
    assert [each["target"] for each in shop.json("trace", "--call", "refund")["traces"]] == ["billing.py"]


def test_the_stock_agent_is_counted_on_request(shop):
    assert {each["target"] for each in shop.json("tokens", "--stock")["agents"]} == {"the stock deep agent"}
    assert shop.run("tokens", "--stock", "agent.py").exit_code == 2


def test_the_stock_agent_does_not_stand_in_for_one_that_fails(project):
    project.write("agent.py", agent_file("import absent\nagent = BUILD"))

    result = project.run("tokens")

    assert (result.exit_code, result.stdout, "No module named 'absent'" in result.stderr) == (2, "", True)
