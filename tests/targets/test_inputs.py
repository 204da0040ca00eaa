"""What a hook reads while a call is tried or a scene is played counts as much as what the import reads."""

import time

import pytest
from support.sources import agent_file

from stacklint.settings import load_project
from stacklint.targets.options import LoadOptions
from stacklint.targets.watching import Watcher

GUARD = """
import os, pathlib
from langchain.agents.middleware import wrap_tool_call
@wrap_tool_call
def guard(request, handler):
    READ
    return handler(request)
agent = create_agent("anthropic:claude-haiku-4-5", [ping], middleware=[guard])
"""
READS = {
    "file": ("pathlib.Path('data/old.txt').read_text()", "data/old.txt"),
    "import": ("import helper", "helper.py"),
    "missing file": ("os.path.exists('data/flag')", "data/flag"),
    "listing": ("os.listdir('data')", "data/new.txt"),
    "native": ("import psycopg2", "data/old.txt"),
    "ctypes": ("__import__('ctypes').CDLL(None).access(b'data/deep/flag', 0)", "data/deep/flag"),
}
SETTINGS = {"policy": 'policy.deny = ["ping"]', "scene": "rehearse = true"}


@pytest.fixture(params=[*(("policy", name) for name in READS), ("scene", "file")], ids="-".join)
def change(request, project, tmp_path_factory, monkeypatch):
    """Writes the project, and gives the edit that must outdate its result."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    setting, (read, file) = SETTINGS[request.param[0]], READS[request.param[1]]
    project.write("pyproject.toml", f'[tool.stacklint]\ntargets = ["agent.py"]\n{setting}')
    project.write("agent.py", agent_file(GUARD.replace("READ", read)))
    for name in ("data/old.txt", "helper.py", "data/deep/other"):
        project.write(name, "1")
    return lambda: project.write(file, "22")


def test_the_cache_builds_again(project, change, warm_workers, monkeypatch):
    runs, run = [], warm_workers.run
    monkeypatch.setattr(warm_workers, "run", lambda *arguments: runs.append(1) or run(*arguments))

    def builds():
        runs.clear()
        time.sleep(0.05)  # What has only just been saved is never relied on.
        project.run("check", "--cache")
        return bool(runs)

    project.write(".stacklint_cache/.gitignore", "*")
    assert [builds(), builds()] == [True, False]
    change()
    assert builds()


def test_the_watcher_builds_again(project, change, warm_workers):
    watcher = Watcher([], LoadOptions(), warm_workers, lambda: load_project(project.folder))
    time.sleep(0.05)
    watcher.prepare()
    watcher.run(watcher.outdated())
    project.write("data/.old.txt.swp", "")
    assert watcher.outdated() == []
    change()
    assert watcher.poll()
    assert [target.label for target in watcher.outdated()] == ["agent.py"]
