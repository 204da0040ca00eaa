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


AGENT = "from langchain.agents import create_agent\nagent = create_agent('openai:gpt-4.1', system_prompt={})\n"


def test_a_spare_worker_has_the_libraries_and_sees_the_latest_text(project, monkeypatch):
    """The second run also starts again, for a variable."""
    monkeypatch.setenv("STACKLINT_START_METHOD", "spawn")
    settings, prompts = load_project(project.folder), []
    head = "import os, sys\nis_warm = 'langchain_openai' in sys.modules\n"
    with Workers(stay_warm=True) as workers:
        for number, more in enumerate(["", "assert os.getenv('REGION'), 'REGION is not set'\n", ""]):
            project.write("agent.py", head + more + AGENT.format(f"f'{number} {{is_warm}}'"))
            [snapshot] = run_targets(find_targets(["agent.py"], settings), settings, LoadOptions(), workers)
            prompts.append(snapshot.roots[0].system_prompt)

    assert [prompts[0], prompts[1][0], prompts[2]] == ["0 False", "1", "2 True"]


def test_a_package_of_the_project_wins_over_a_library_that_was_imported_ahead(project):
    project.write("first/agent.py", "import mcp\n" + AGENT.format("mcp.__name__"))
    project.write("second/pyproject.toml", "")
    project.write("second/src/mcp/__init__.py", "PROMPT = 'ours'")
    project.write("second/agent.py", "import mcp\n" + AGENT.format("mcp.PROMPT"))

    shown = [project.json("show", f"{name}/agent.py")["agents"][0] for name in ("first", "second")]

    assert [agent["system_prompt"] for agent in shown] == ["mcp", "ours"]
