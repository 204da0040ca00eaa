import pytest

from stacklint.targets.variants import MAX_VARIANTS

TOOLS = """
import os
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import StructuredTool, tool
from langgraph.checkpoint.memory import InMemorySaver
MODEL = "anthropic:claude-sonnet-4-6"
@tool
def look_up(word: str) -> str:
    "Look a word up."
    return word
@tool
def web_search(query: str) -> str:
    "Search the web."
    return query
badly_named = StructuredTool.from_function(lambda query: query, name="web search", description="Search the web.")
"""
SETTINGS = """
from pydantic_settings import BaseSettings
class Settings(BaseSettings):
    search_api_key: str | None = None
settings = Settings()
"""


def conditions(project, *arguments):
    findings = project.json("check", "agent.py", *arguments)["findings"]
    return {each["rule"]: [note for note in each["notes"] if note.startswith("this holds")] for each in findings}


@pytest.mark.parametrize(
    ("keys", "test"),
    [
        ("", 'os.getenv("SEARCH_API_KEY")'),
        ('import os\nSEARCH_API_KEY = os.environ.get("SEARCH_API_KEY")', "keys.SEARCH_API_KEY"),
        (SETTINGS, "keys.settings.search_api_key"),
    ],
    ids=["in place", "in another file", "in settings"],
)
def test_a_fault_behind_an_optional_key_is_found_and_says_when_it_holds(project, keys, test):
    project.write("keys.py", keys)
    code = (
        f"import keys\ntools = [look_up]\nif {test}:\n    tools.append(badly_named)\nagent = create_agent(MODEL, tools)"
    )
    project.write("agent.py", TOOLS + code)
    assert conditions(project) == {"tool-name-invalid": ["this holds with `SEARCH_API_KEY` set"]}
    assert conditions(project, "--env", "SEARCH_API_KEY=x") == {"tool-name-invalid": []}


def test_a_fault_of_the_build_without_the_key_says_so(project):
    code = 'agent = create_agent(MODEL, [web_search if os.getenv("SEARCH_API_KEY") else badly_named])'
    project.write("agent.py", TOOLS + code)
    assert conditions(project) == {"tool-name-invalid": ["this holds with `SEARCH_API_KEY` unset"]}


def test_a_gate_for_a_tool_of_another_build_is_no_fault(project):
    code = """
extra = [StructuredTool.from_function(lambda: 1, name="look" + "_ups", description="x")]
gate = HumanInTheLoopMiddleware({"look_ups": True})
tools = [look_up, *(extra if os.getenv("SEARCH_API_KEY") else [])]
agent = create_agent(MODEL, tools, middleware=[gate], checkpointer=InMemorySaver())
"""
    project.write("agent.py", TOOLS + code)
    assert conditions(project) == {}


def test_a_variant_that_fails_on_the_placeholder_is_only_listed(project):
    code = """
tools = [look_up]
if key := os.getenv("SEARCH_API_KEY"):
    tools += [web_search] * int(key.split(":")[1])
agent = create_agent(MODEL, tools)
"""
    project.write("agent.py", TOOLS + code)
    plain = project.run("check", "agent.py", "--fail-on-partial")
    assert (plain.exit_code, "SEARCH_API_KEY" in plain.output) == (0, False)
    assert "built with `SEARCH_API_KEY` set" in project.run("check", "agent.py", "--verbose").stderr


def test_a_key_that_no_agent_depends_on_costs_no_build(project):
    code = 'if os.getenv("SENTRY_API_KEY"):\n    reporting = True\nagent = create_agent(MODEL, [look_up])'
    project.write("agent.py", TOOLS + code)
    assert "built with" not in project.run("check", "agent.py", "--verbose").stderr


def test_the_policy_holds_in_each_variant(project):
    project.write("pyproject.toml", '[tool.stacklint.policy]\ndeny = ["web_search"]\nrequire = ["look_up"]')
    code = 'agent = create_agent(MODEL, [web_search] if os.getenv("SEARCH_API_KEY") else [look_up])'
    project.write("agent.py", TOOLS + code)
    report = project.json("check", "agent.py")
    assert [each["message"] for each in report["findings"]] == ["main -> web_search runs"]
    assert report["targets"][0]["notes"] == []


FACTORY = """
from dataclasses import dataclass
TABLE = {"quick": [look_up], "deep": [badly_named]}
def tools_for(kind):
    match kind:
        case "deep":
            return [badly_named]
    return [look_up]
@dataclass
class Options:
    mode: str = "quick"
    @classmethod
    def of(cls, config):
        return cls(**{key: value for key, value in config["configurable"].items() if key == "mode"})
def make(config: RunnableConfig):
    given = config.get("configurable") or {}
    mode = given.get("mode", "quick")
    return create_agent(MODEL, %s)
"""


@pytest.mark.parametrize(
    "tools",
    [
        '[badly_named] if mode.lower() == "deep" else [look_up]',
        '[look_up] if mode not in ("deep",) else [badly_named]',
        "TABLE[mode]",
        'tools_for(config["configurable"].get("mode"))',
        '[badly_named] if Options.of(config).mode == "deep" else [look_up]',
    ],
)
def test_each_literal_that_a_factory_compares_with_is_built(project, tools):
    project.write("agent.py", TOOLS + FACTORY % tools)
    assert conditions(project) == {"tool-name-invalid": ['this holds with `mode` set to "deep"']}


def test_a_switch_is_built_both_ways_and_a_name_is_no_switch(project):
    tools = '[badly_named] if given.get("search") else [look_up], name=user if (user := given.get("user")) else "a"'
    project.write("agent.py", TOOLS + FACTORY % tools)
    notes = project.run("check", "agent.py", "--verbose").stderr
    assert ("also built with `search` set to true" in notes, "`user`" in notes) == (True, False)


def test_a_site_that_only_a_variant_reaches_is_seen(project):
    code = """
def make(config: RunnableConfig):
    if config["configurable"].get("mode") == "deep":
        return create_agent(MODEL, [web_search])
    return create_agent(MODEL, [look_up])
"""
    project.write("agent.py", TOOLS + code)
    result = project.run("check", "--fail-on-partial")
    assert result.exit_code == 0, result.output


def test_the_variants_past_the_limit_are_named(project):
    modes = tuple(f"m{number}" for number in range(MAX_VARIANTS + 1))
    project.write("agent.py", TOOLS + FACTORY % f"[web_search] if mode in {modes} else [look_up]")
    assert f'none with `mode` set to "m{MAX_VARIANTS}"' in project.run("check", "agent.py").stderr


def test_a_scenario_s_policy_holds_in_each_variant_too(project):
    project.write("pyproject.toml", '[tool.stacklint.scenario.guest]\ndeny = ["web_search"]')
    code = """
class Registry(list):
    def register(self, each):
        self.append(each)
tools = Registry([look_up])
if os.getenv("SEARCH_API_KEY"):
    tools.register(web_search)
agent = create_agent(MODEL, list(tools))
"""
    project.write("agent.py", TOOLS + code)
    (finding,) = project.json("check", "agent.py")["findings"]
    assert finding["message"] == "guest: main -> web_search runs"
    assert "this holds with `SEARCH_API_KEY` set" in finding["notes"]
