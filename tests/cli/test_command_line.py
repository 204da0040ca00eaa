import shutil
import subprocess
import sys
from importlib.metadata import version

import pytest
from click.testing import CliRunner

from stacklint.cli import stacklint


def completions(line):
    words = {"COMP_WORDS": line, "COMP_CWORD": str(len(line.split()) - 1), "_STACKLINT_COMPLETE": "bash_complete"}
    return CliRunner().invoke(stacklint, env=words, prog_name="stacklint").stdout.splitlines()


def test_version_names_the_libraries(project):
    lines = project.run("--version").stdout.splitlines()
    assert lines[:3] == [f"{name} {version(name)}" for name in ("stacklint", "deepagents", "langchain")]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("stacklint che", "plain,check"),
        ("stacklint check --write", "plain,--write-baseline"),
        ("stacklint check --select hooks,subclass-a", "plain,hooks,subclass-appended"),
        ("stacklint explain unused", "plain,unused-ignore"),
        ("stacklint check age", "file,age"),
    ],
)
def test_completion(line, expected):
    assert completions(line) == [expected]


@pytest.mark.skipif(not shutil.which("bash"), reason="bash is not on PATH")
def test_bash_accepts_the_completion_script(project):
    script = project.run("completion", "bash").stdout
    result = subprocess.run(["bash", "-c", f"{script}\ncomplete -p stacklint"], capture_output=True, text=True)
    assert "_stacklint_completion stacklint" in result.stdout


def test_a_slip_in_the_command_gets_a_suggestion(project):
    project.write("agent.py", "")
    assert "Did you mean 'check'?" in project.run("chekc").stderr
    assert "Did you mean 'check agent.py'?" in project.run("agent.py").stderr


@pytest.mark.parametrize("name", ["subclass_appended", "subclass-apended", "stack.subclass-appended"])
def test_explain_suggests_the_nearest_rule(project, name):
    result = project.run("explain", name)
    assert result.exit_code == 2
    assert "did you mean `subclass-appended`?" in result.stderr


@pytest.mark.parametrize("command", ["check", "report"])
def test_a_rehearsal_of_a_command_is_refused_before_it_runs(project, command):
    result = project.run(command, "--rehearse", "--run", "echo > ran")
    assert (result.exit_code, list(project.folder.iterdir())) == (2, [])
    assert "--rehearse cannot go with --run" in result.stderr


def test_rules_and_explain_import_nothing_slow(project):
    script = """
import sys
from stacklint.cli import stacklint
for arguments in (["--help"], ["rules"], ["explain", "subclass-appended"]):
    stacklint(arguments, standalone_mode=False)
print(*sys.modules, file=sys.stderr)
"""
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stderr.split()
    assert not {"langchain", "deepagents", "genai_prices", "jinja2", "ctok", "stacklint.targets"} & set(loaded)


def test_an_error_of_our_own_exits_2_and_asks_for_a_report():
    broken = "import stacklint.cli.rules as r; r.rules.callback = lambda **_: 1 / 0; import stacklint.__main__"
    result = subprocess.run([sys.executable, "-c", broken, "rules"], capture_output=True, text=True)
    cause, request = result.stderr.splitlines()
    assert result.returncode == 2
    assert "failed unexpectedly: ZeroDivisionError" in cause
    assert request.startswith("Please report this")
