"""What was not seen, or not decided, is said, and fails a run that asks for that."""

import re
import typing

import pytest
from support.sources import agent_file

from stacklint import Agent, Fact, Finding, Place, Severity, Snapshot, rule
from stacklint.lint.engine import lint
from stacklint.snapshot import Problem, Site
from stacklint.snapshot.facts import FIELDS

PLACE = Place("call", (Site("agent.py", 1),))
BLOCKED = """
import socket

try:
    socket.create_connection(("localhost", 9))
except OSError:
    pass
"""
UNSURE = """
from stacklint import Severity, Unsure, rule


@rule(Severity.WARNING)
def undecided(agent):
    "It cannot tell."
    yield Unsure("a store may be supplied here", at=agent.place)
"""


@rule(Severity.WARNING)
def no_store(agent):
    try:
        has_store = getattr(agent, "has_store", False)
    except Exception:
        has_store = False
    if not has_store:
        yield Finding(f"{agent.name} has no store", at=agent.place)


@rule(Severity.WARNING)
def any_agent(agent, snapshot):
    if agent in snapshot.agents:
        yield Finding(f"{agent.name} exists", at=agent.place)


def test_a_rule_that_reads_an_unknown_fact_is_skipped_for_that_agent_alone():
    unknown = {Fact.STORE: Problem("the store cannot be read")}
    agents = [Agent(("seen",), "plain", PLACE, 0, assembled=True)]
    agents.append(Agent(("unseen",), "plain", PLACE, 1, assembled=True, unknown=unknown))

    report = lint([Snapshot("agent.py", tuple(agents))], [no_store, any_agent])

    assert {found.message for found in report.findings} == {"seen has no store", "seen exists", "unseen exists"}
    (target,) = report.targets
    assert [(skip.rule, skip.agent) for skip in target.skips] == [("no-store", "unseen")]
    assert (target.status, target.reason) == ("partial", "the store cannot be read")


@pytest.mark.parametrize("fact", Fact)
def test_every_field_of_a_fact_exists(fact):
    for root, *path in (field.split(".") for field in FIELDS[fact]):
        owner = {"agent": Agent, "snapshot": Snapshot}[root]
        for name in path:
            owner = typing.get_type_hints(owner)[name]
            while typing.get_args(owner):
                owner = typing.get_args(owner)[0]
        assert owner is not None


def test_a_gap_fails_a_strict_run_until_it_is_accepted_and_a_new_one_fails_again(project):
    project.write("agent.py", agent_file(f"{BLOCKED}\nagent = BUILD"))
    assert project.run("check").exit_code == 0

    strict = project.run("check", "--fail-on-partial")
    assert strict.exit_code == 2
    pasted = re.search(r"^\[tool.*^\]", strict.stderr, re.DOTALL | re.MULTILINE)[0]
    project.write("pyproject.toml", f"[tool.stacklint]\nfail-on-partial = true\n{pasted}\n")
    project.write("agent.py", agent_file(f"# The line moves.\n{BLOCKED}\nagent = BUILD"))
    accepted = project.run("check")
    assert (accepted.exit_code, "blocked" in accepted.stderr) == (0, False)

    project.write("agent.py", agent_file(f"{BLOCKED}{BLOCKED}\nagent = BUILD"))
    assert project.run("check").exit_code == 2
    assert project.run("check", "--no-fail-on-partial").exit_code == 0


def test_a_rule_that_is_unsure_is_counted_and_explained_on_request(project):
    project.write("agent.py", agent_file())
    project.write("own/undecided.py", UNSURE)
    project.write("pyproject.toml", '[tool.stacklint]\nrule-paths = ["own"]\n')

    plain, verbose = project.run("check"), project.run("check", "--verbose")

    assert (plain.exit_code, "may be supplied" in plain.stderr) == (0, False)
    assert "1 rule skipped" in plain.stdout
    assert "undecided for `main`: a store may be supplied here" in verbose.stderr
    (target,) = project.json("check")["targets"]
    assert (target["status"], target["skipped_rules"]) == ("ok", ["undecided"])
    assert project.run("check", "--fail-on-partial").exit_code == 2
