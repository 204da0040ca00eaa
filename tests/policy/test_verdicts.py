"""Each verdict is compared with what the agent does when it really runs, with a scripted model."""

import contextlib
import runpy
from pathlib import Path

import pytest
from langgraph.types import Command
from support.guards import Scripted
from support.provider import call, delegate

import stacklint

pytestmark = pytest.mark.long

SAMPLE = Path(__file__).parent / "samples/guards.py"
CALLS = [{"order": "A-1", "amount": 5}, {"order": "A-1", "amount": 500}, {"order": "B-2", "amount": 5}]
EXPECTED = {
    "runs": "open hidden asking_late asking_early uninherited in_graph",
    "pauses": "gated asking_hook asking_body breakpoint task_gated reviewed_graph",
    "refused": "guarded gated_and_guarded raising ended own_guard task_refused guarded_in_graph",
    "sometimes": "large_only known_only",
}


def really(agent, sample, provider, arguments):
    """A person approves whatever is asked. Only a question after the model has spoken is about its call."""
    is_deep = "task" in agent.nodes["tools"].bound.tools_by_name
    provider.script[:] = [*([delegate("billing")] if is_deep else []), call("refund", **arguments)]
    provider.requests.clear()
    sample["refunds"].clear()
    config, given, has_paused = {"configurable": {"thread_id": str(arguments)}}, {"messages": [("user", "hi")]}, False
    with contextlib.suppress(PermissionError):
        while True:
            pauses = agent.invoke(given, config, context=sample["Context"]()).get("__interrupt__")
            if sample["refunds"] or not (pauses or agent.get_state(config).next):
                break
            has_paused |= bool(provider.requests)
            is_gate = pauses and "action_requests" in pauses[0].value
            given = pauses and Command(resume={"decisions": [{"type": "approve"}]} if is_gate else "go ahead")
    return "refused" if not sample["refunds"] else "pauses" if has_paused else "runs"


def test_each_outcome_is_what_a_real_run_does(project, provider):
    project.write("agent.py", SAMPLE.read_text())
    project.write("pyproject.toml", '[tool.stacklint.policy]\ndeny = ["refund"]')
    sample = runpy.run_path(str(SAMPLE))
    real = {}
    for agent in sample["agents"]:
        calls = CALLS if agent.name.endswith("_only") else CALLS[:1]
        first, *others = {really(agent, sample, provider, arguments) for arguments in calls}
        real[agent.name] = "sometimes" if others else first

    snapshot = stacklint.capture("agent.py")

    trials = {agent.route[0]: trial for agent in snapshot.agents if (trial := agent.trial("refund"))}
    assert real == {name: outcome for outcome, names in EXPECTED.items() for name in names.split()}
    assert {name: trial.outcome for name, trial in trials.items()} == real
    # No made-up order is a known one, and that must not pass for a refusal.
    assert (trials["known_only"].reached, trials["known_only"].at_most) == ("refused", "runs")


@pytest.mark.filterwarnings("ignore:The middleware")
def test_no_loophole_passes(project, monkeypatch):
    file = project.write("agent.py", SAMPLE.with_name("loopholes.py").read_text())
    project.write("pyproject.toml", '[tool.stacklint.scenario.guest]\nmessage = "Hi."\napprove = ["refund"]')
    report = project.json("check", "agent.py", "--select", "policy")
    untried = " ".join(gap["reason"] for target in report["targets"] for gap in target["gaps"])
    monkeypatch.chdir(project.folder)
    sample = runpy.run_path(str(file), {"MODEL": Scripted()})

    for agent, replies in sample["WAYS"].items():
        sample["MODEL"].replies, sample["RAN"][:] = list(replies), []
        agent.invoke({"messages": [("user", "Hi.")]}, {"configurable": {"thread_id": "1"}})
        assert sample["RAN"], agent.name
        assert f"`{agent.name} -> " in untried
    assert report["findings"] == []


def test_the_tools_of_a_grader_are_a_route(project):
    source = """
        from deepagents import RubricMiddleware, create_deep_agent
        def refund(order: str):
            "Refund."
        grader = RubricMiddleware(model="openai:gpt-4.1", tools=[refund])
        agent = create_deep_agent("openai:gpt-4.1", middleware=[grader])
    """
    project.write("agent.py", source)
    project.write("pyproject.toml", '[tool.stacklint.policy]\ndeny = ["refund"]')

    trial = stacklint.capture("agent.py").roots[0].trial("refund")

    assert (trial.at_most, trial.doubt.message) == ("runs", "`RubricMiddleware` may run it, past the other hooks")
