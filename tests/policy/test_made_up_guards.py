"""No verdict is narrower than what real runs show. Set STACKLINT_TEST_GUARDS to try more than a few agents."""

import os
import runpy
from collections import Counter

import pytest
from hypothesis import HealthCheck, Phase, given, seed, settings
from support import guards

import stacklint
from stacklint.snapshot.policy import REACHES

COUNT = int(os.environ.get("STACKLINT_TEST_GUARDS", "40"))
PER_FILE = 40


def sources():
    found = {}

    @seed(25)
    @settings(max_examples=COUNT * 2, database=None, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(guards.agents())
    def collect(source):
        found[source] = None

    collect()
    return list(found)[-COUNT:]


@pytest.mark.long
@pytest.mark.filterwarnings("ignore:Pydantic serializer warnings")
def test_no_guard_passes_that_a_real_run_gets_past(project, monkeypatch):
    project.write("pyproject.toml", '[tool.stacklint.policy]\ndeny = ["refund"]')
    project.write("house_rules.py", guards.PACKAGE)
    monkeypatch.syspath_prepend(project.folder)
    every, counts, false_passes = sources(), Counter(), []
    for start in range(0, len(every), PER_FILE):
        batch = every[start : start + PER_FILE]
        file = project.write("agent.py", guards.module_of(batch))
        trials = {agent.name: agent.trial("refund") for agent in stacklint.capture("agent.py").agents}
        module = runpy.run_path(str(file), {"MODEL": guards.Scripted()})
        for source, agent in zip(batch, module["agents"], strict=True):
            real, trial = guards.furthest(agent, module), trials[agent.name]
            proved = trial.at_most if trial else "refused"
            false_passes += [source] if REACHES.index(proved) < REACHES.index(real) else []
            counts["open" if real == "runs" else "proved" if proved == real else "sound, but not proved"] += 1
            if real != "runs" and proved != real:
                print(trial.doubt and trial.doubt.message)
    print(dict(counts))
    assert false_passes == []
    assert counts["open"] > 0
    assert counts["proved"] > counts["sound, but not proved"]
