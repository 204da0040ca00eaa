import itertools
import signal
import subprocess
import sys

import pytest
from support.sources import agent_file

from stacklint.errors import StacklintError
from stacklint.targets.options import LoadOptions
from stacklint.targets.watching import watch_targets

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
    watching = watch_targets([], LoadOptions())
    yield watching
    watching.close()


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
