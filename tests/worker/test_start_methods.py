import sys

import pytest
from support.cases import copy_case

from stacklint.lint.engine import lint
from stacklint.lint.rulebook.registry import built_in_rules
from stacklint.settings import load_project
from stacklint.targets.inspection import find_targets, run_targets
from stacklint.targets.options import LoadOptions
from stacklint.targets.workers import Workers

pytestmark = pytest.mark.long

CASES = [
    "excluded-not-a-set/bad_tuple_meets_provider.py",
    "own-middleware-excluded/bad_cache_by_class.py",
    "profile-key-unmatched/bad_spec_without_provider.py",
    "approval-bypassed/bad_compiled_subagent.py",
    "skill-invalid/bad_one_without_frontmatter.py",
    "hook-async-only/bad_state_decorator_streamed.py",
]
"""A new interpreter for each costs seconds. `STACKLINT_START_METHOD=spawn pytest -m long tests/rules` runs all."""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_a_forked_run_gives_the_same_result_as_a_fresh_process(project, warm_workers, monkeypatch):
    for case in CASES:
        copy_case(case, project.folder)
    settings = load_project(project.folder)
    targets = find_targets(CASES, settings)

    forked = list(run_targets(targets, settings, LoadOptions(), warm_workers))
    monkeypatch.setenv("STACKLINT_START_METHOD", "spawn")
    with Workers() as workers:
        spawned = list(run_targets(targets, settings, LoadOptions(), workers))

    assert [snapshot.roots for snapshot in spawned] == [snapshot.roots for snapshot in forked]
    report = lint(forked, built_in_rules())
    assert lint(spawned, built_in_rules()) == report
    assert {finding.rule for finding in report.findings} >= {case.partition("/")[0] for case in CASES}
