import itertools
import signal
import subprocess
import sys
import time

import pytest
from support.sources import agent_file

from stacklint.errors import StacklintError
from stacklint.settings import load_project
from stacklint.targets import watching
from stacklint.targets.options import LoadOptions
from stacklint.targets.watching import Watcher, watch_targets

AGENT = """
import pathlib, uuid
from deepagents import create_deep_agent
from deepagents.backends import FilesystemBackend
from prompts import PROMPT

pathlib.Path(f"run-{uuid.uuid4()}.log").write_text("")
disk = FilesystemBackend(pathlib.Path(__file__).parent, virtual_mode=True)
agent = create_deep_agent(
    "anthropic:claude-haiku-4-5", system_prompt=PROMPT, backend=disk, memory=["/AGENTS.md"], skills=["/skills/"]
)
"""


def skill(name):
    return f"---\nname: {name}\ndescription: The skill {name}.\n---\n"


@pytest.fixture
def rounds(project):
    project.write("agent.py", AGENT)
    project.write("prompts.py", "PROMPT = 'First.'")
    project.write("skills/one/SKILL.md", skill("one"))
    outcomes = watch_targets([], LoadOptions(allow=("write",)))
    yield outcomes
    outcomes.close()


@pytest.mark.long
def test_every_kind_of_save_gives_a_fresh_result(project, rounds):
    def next_prompt():
        return next(rounds).snapshots[0].agents[0].request.system_prompt

    assert next_prompt().startswith("First.")
    project.write("prompts.py", "PROMPT = 'Other.'")  # The same size, and perhaps the same second.
    assert next_prompt().startswith("Other.")
    project.write("AGENTS.md", "A new memory.")
    assert "A new memory." in next_prompt()
    project.write("skills/two/SKILL.md", skill("two"))
    assert "The skill two." in next_prompt()

    project.write("prompts.py", "PROMPT = (")
    assert "SyntaxError" in next(rounds).snapshots[0].failure.message
    project.write("prompts.py", "PROMPT = 'Mended.'")
    assert next_prompt().startswith("Mended.")

    project.write("pyproject.toml", "[tool.stacklint]\nnonsense = 1")
    assert isinstance(next(rounds), StacklintError)
    project.write("pyproject.toml", "")
    project.write(
        "more/second.py", "from deepagents import create_deep_agent\ncreate_deep_agent('anthropic:claude-haiku-4-5')"
    )
    assert [snapshot.target for snapshot in next(rounds).snapshots] == ["agent.py", "more/second.py"]
    # One run for each round that had settings: the files that the target writes itself start none.
    assert len(list(project.folder.glob("run-*.log"))) == 6


@pytest.fixture
def watcher(project, warm_workers):
    project.write("agent.py", agent_file())
    return Watcher([], LoadOptions(), warm_workers, lambda: load_project(project.folder))


def refresh(watcher):
    """The targets that had to be run."""
    watcher.prepare()
    outdated = watcher.outdated()
    watcher.run(outdated)
    return [target.label for target in outdated]


def wait_for_change(watcher):
    deadline = time.monotonic() + 60
    while not watcher.poll():
        assert time.monotonic() < deadline
        time.sleep(watcher.pause)


@pytest.mark.parametrize("file", ["known.json", "checks/own.py"])
def test_a_changed_baseline_or_rule_starts_a_round_and_runs_no_target(project, watcher, file):
    project.write("pyproject.toml", "[tool.stacklint]\nbaseline = 'known.json'\nrule-paths = ['checks']")
    project.write(file, "")
    assert refresh(watcher) == ["agent.py"]
    assert not watcher.poll()
    project.write(file, "{}")
    assert watcher.poll()
    assert refresh(watcher) == []
    assert not watcher.poll()


@pytest.mark.parametrize("arguments", [[], ["backend/agent.py"]])
def test_nested_settings_are_noticed_when_made_edited_and_broken(project, warm_workers, arguments):
    project.write("backend/agent.py", agent_file())
    watcher = Watcher(arguments, LoadOptions(), warm_workers, lambda: load_project(project.folder))
    refresh(watcher)
    for text, accepted in [("accept-gaps = ['a']", ("a",)), ("nonsense = 1", ()), ("accept-gaps = ['bc']", ("bc",))]:
        assert not watcher.poll()
        project.write("backend/pyproject.toml", f"[tool.stacklint]\n{text}")
        assert watcher.poll()
        refresh(watcher)
        (snapshot,) = watcher.round().snapshots
        assert (snapshot.accepted_gaps, bool(snapshot.failure)) == (accepted, not accepted)


def test_a_large_project_answers_first_and_finds_new_targets_later(project, watcher, monkeypatch):
    monkeypatch.setattr(watching, "QUICK_DISCOVERY_SECONDS", 0)
    (project.folder / "empty" / "deep").mkdir(parents=True)
    refresh(watcher)
    project.write("empty/deep/second.py", agent_file())
    project.write("agent.py", agent_file().replace(b"You answer.", b"You reply."))
    assert refresh(watcher) == ["agent.py"]
    wait_for_change(watcher)
    assert refresh(watcher) == ["empty/deep/second.py"]

    project.write("agent.py", "print('no agent')")
    refresh(watcher)
    wait_for_change(watcher)
    assert [snapshot.target for snapshot in watcher.round().snapshots] == ["empty/deep/second.py"]


@pytest.mark.long
def test_the_command_prints_a_new_report_after_a_save(project):
    project.write("agent.py", agent_file())
    command = [sys.executable, "-m", "stacklint", "check", "--watch", "--format", "concise", "--select", "prompt"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:

        def next_report():
            return "".join(itertools.takewhile(lambda line: "Watching for changes" not in line, process.stdout))

        first = next_report()
        project.write("agent.py", agent_file().replace(b"You answer.", b"Use the `nope` tool."))
        second = next_report()
        process.send_signal(signal.SIGINT)

    assert "No findings" in first
    assert "prompt-unknown-tool" in second
    assert process.returncode == 130
