"""The pre-commit hook and the workflows."""

import os
import shutil
import subprocess
import sys

import pytest
import yaml
from support.cases import REPOSITORY
from support.workflow import APPENDED


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not on PATH")


@needs("actionlint")
def test_the_workflows_pass_actionlint(project):
    """With the action as a local one, so that its inputs are checked too."""
    subprocess.run(["git", "init", "-q"], check=True)
    shutil.copy(REPOSITORY / "action.yml", project.folder)
    example = (REPOSITORY / "examples" / "github-workflow.yml").read_text()
    shutil.copytree(REPOSITORY / ".github", project.folder / ".github")
    project.write(".github/workflows/example.yml", example)
    project.write(".github/workflows/local.yml", example.replace("OWNER/stacklint@main", "./"))
    result = subprocess.run(["actionlint"], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "")


def test_under_pre_commit_the_projects_environment_is_chosen(project):
    project.write("agent.py", APPENDED)
    project.write(".venv/bin/python", "#!/bin/sh\necho 'the project interpreter' >&2\n").chmod(0o755)
    result = project.spawn("check", env={"PRE_COMMIT": "1", "VIRTUAL_ENV": sys.prefix})
    assert "the project interpreter" in result.stderr


@pytest.mark.long
@needs("pre-commit")
def test_the_hook_runs_through_pre_commit(project, tmp_path_factory):
    """It installs stacklint and its dependencies, so it needs a package index, and takes a minute."""
    project.write("agent.py", APPENDED)
    subprocess.run(["git", "init", "-q"], check=True)
    project.write("prompt.txt", "Help.")
    subprocess.run(["git", "add", "prompt.txt"], check=True)
    environment = os.environ | {"PRE_COMMIT_HOME": str(tmp_path_factory.mktemp("pre-commit"))}
    command = ["pre-commit", "try-repo", str(REPOSITORY), "stacklint", "--ref", "HEAD"]
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert result.returncode == 1, result.stdout
    assert "warning[subclass-appended]" in result.stdout


def test_the_hook_runs_no_code_on_a_checkout_or_for_a_message():
    (hook,) = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text())
    assert hook["stages"] == ["pre-commit", "pre-merge-commit", "pre-push", "manual"]
