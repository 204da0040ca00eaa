"""The entries of `accept-gaps`: what they match, how long they last, and when one is called unused."""

import json
import re

import pytest

import stacklint

AGENT = """
import functools
import socket

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware


def connect(port):
    try:
        link = socket.create_connection(("localhost", port))
    except OSError:
        return None
    return link


def convert(function):
    @functools.wraps(function)
    def converted(self, request, handler):
        return function(self, request, handler) or handler(request)

    return converted


def step0(state): return state
def step1(state): return step0(state)
def step2(state): return step1(state)
def step3(state): return step2(state)
def step4(state): return step3(state)
def step5(state): return step4(state)
def step6(state): return step5(state)


class Layer(AgentMiddleware):
    def before_model(self, state, runtime):
        step6(state)

    @convert
    def wrap_tool_call(self, request, handler):
        name = request.tool_call["name"]
        if name == "a":
            return "refused: " + name
        if name == "b":
            return 0
        if name == "c":
            return handler(request)


def unused():
    built = create_agent("openai:gpt-4.1", name=input())
    return built


connect(9)
agent = create_agent("openai:gpt-4.1", middleware=[Layer()])
"""
OFFERED_BY_5EF1B15 = [
    "blocked:network:bbc25f",
    "assumed:6949a6",
    "unsure:hook-bad-return:891d5f",
    "unsure:hook-bad-return:177cef",
    "unsure:hook-returns-nothing:fda32d",
    "unsure:state-mutated:4b53fc",
]


def strict(project, entries, source=AGENT):
    project.write("agent.py", source)
    project.write("pyproject.toml", f'[tool.stacklint.target."agent.py"]\naccept-gaps = {json.dumps(entries)}\n')
    return project.run("check", "agent.py", "--fail-on-partial")


def offered(run):
    return re.findall(r'^ +"(.*?)",  #', run.stderr, re.MULTILINE)


def test_a_hook_is_one_gap_and_the_entries_survive_an_edit(project):
    first = strict(project, [])
    entries = offered(first)

    assert first.stderr.count("skipped: ") == 1
    assert entries[::2] == ["blocked:network:agent.py:connect", "unsure:agent.py:Layer.wrap_tool_call"]
    edited = AGENT.replace("link", "line").replace("built", "made").replace('"refused: "', '"no: "')
    assert strict(project, entries, f"# A new line.\n{edited}").exit_code == 0


def test_an_accepted_assumption_survives_a_renamed_local_but_no_further_assumption(project):
    source = """
        import socket
        from langchain.agents import create_agent

        link = socket.socket()
        link.connect(("localhost", 9))
        agent = create_agent("openai:gpt-4.1", system_prompt=link.recv(9).decode())
        """
    entries = offered(strict(project, [], source))

    assert any(entry.startswith("assumed:") for entry in entries)
    assert strict(project, entries, source.replace("link", "line")).exit_code == 0
    assert strict(project, entries, source.replace("system_prompt=", "name=input(), system_prompt=")).exit_code == 2


def test_the_entries_of_an_earlier_release_hold(project):
    assert strict(project, OFFERED_BY_5EF1B15).exit_code == 0
    assert offered(strict(project, OFFERED_BY_5EF1B15[:3])) == ["unsure:agent.py:Layer.wrap_tool_call"]


@pytest.mark.parametrize(
    ("entries", "left"),
    [
        (["*"], []),
        (["blocked:*", "unsure:*"], ["assumed"]),
        (["assumed:*", "unsure:hook-*:agent.py:Layer.*"], ["blocked"]),
        (["assumed:*", "*:agent.py:connect", "unsure:hook-bad-return:*"], ["unsure"]),
        (["blocked", "[", "Assumed:*"], ["blocked", "assumed", "unsure"]),
    ],
)
def test_an_entry_may_be_a_glob(project, entries, left):
    run = strict(project, entries)

    assert [name.partition(":")[0] for name in offered(run)] == left
    assert run.exit_code == (2 if left else 0)


def test_a_route_that_was_not_tried_keeps_its_digest_and_takes_a_glob(project):
    project.write(
        "agent.py",
        'from langchain.agents import create_agent\nagent = create_agent("openai:gpt-4.1", [{"type": "web_search"}])',
    )
    settings = '[tool.stacklint]\npolicy.deny = ["web_search"]\n'
    project.write("pyproject.toml", settings)
    (name,) = offered(project.run("check", "--no-probe"))

    assert re.fullmatch(r"untried:[\w-]+:[0-9a-f]{6}:[0-9a-f]{6}", name)
    project.write("pyproject.toml", f'{settings}accept-gaps = ["untried:*"]\n')
    assert project.run("check", "--no-probe").exit_code == 0


TABLE = '[tool.stacklint.target."agent.py"]\n'


@pytest.mark.parametrize(
    ("settings", "targets", "is_noted"),
    [
        ('accept-gaps = ["mcp-tools:*"]', [], True),
        ('accept-gaps = ["mcp-tools:*"]', ["agent.py"], False),
        ('accept-gaps = ["blocked:*"]', [], False),
        ('accept-gaps = ["unsure:state-mutated:4b53fc"]', [], True),
        ('ignore = ["state-mutated"]\naccept-gaps = ["unsure:state-mutated:4b53fc"]', [], False),
        ('accept-gaps = ["not-rehearsed:*"]', [], False),
        (f'{TABLE}accept-gaps = ["mcp-tools:*"]', ["agent.py"], True),
        (f'{TABLE}accept-gaps = ["mcp-tools:*"]', ["agent.py:agent"], False),
        (f'{TABLE}accept-gaps = ["site:*"]', ["agent.py"], False),
        (f'{TABLE}before-import = "1 / 0"\naccept-gaps = ["mcp-tools:*"]', ["agent.py"], False),
    ],
)
def test_an_entry_that_matches_nothing_is_noted_if_the_run_could_have_matched_it(project, settings, targets, is_noted):
    project.write("agent.py", AGENT)
    project.write("other.py", 'from langchain.agents import create_agent\nagent = create_agent("openai:gpt-4.1")')
    project.write("pyproject.toml", f"[tool.stacklint]\n{settings}\n")

    noted = stacklint.check(*targets)

    assert sum("matches no gap" in note for target in noted.targets for note in target.notes) == is_noted
    project.write("pyproject.toml", "[tool.stacklint]\n" + re.sub(r"accept-gaps.*", "", settings))
    assert noted.exit_code() == stacklint.check(*targets).exit_code()
