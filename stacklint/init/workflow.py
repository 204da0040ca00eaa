"""The workflow for GitHub Actions."""

import json
import re
from pathlib import Path

from stacklint.settings import SETTINGS_FILE

ACTION = "OWNER/stacklint"
WORKFLOW_FILE = ".github/workflows/stacklint.yml"

_TEXT = """\
# Replace {action} with the repository that you take stacklint from.
name: stacklint

on:
  pull_request:
  push:
    branches: [{branch}]

permissions:
  contents: read
  pull-requests: write # For the comment. Without it, the job's summary has the comparison.

jobs:
  agents:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          fetch-depth: 2 # A pull request and its base.
      - uses: actions/setup-python@v7
        with:
          python-version: {python}
      # stacklint builds the agents, so it needs the project's dependencies. It needs no API key.
      - run: {install}
        working-directory: {folder}
      - uses: {action}@main
        with:
          working-directory: {folder}
"""


def repository_of(folder: Path) -> Path:
    return next((above for above in (folder, *folder.parents) if (above / ".git").exists()), folder)


def render_workflow(folder: Path, python: str) -> str:
    """`python` is the version of the project's interpreter, if that is known."""
    release = re.match(r"\d+\.\d+", python)
    return _TEXT.format(
        action=ACTION,
        branch=_quoted(_default_branch(repository_of(folder) / ".git")),
        python=_quoted(release[0] if release else "3.12"),
        install=_install_command(folder),
        folder=_quoted(folder.relative_to(repository_of(folder)).as_posix()),
    )


def _default_branch(git: Path) -> str:
    """That of the remote, else `master` in a repository that has no `main`."""
    remote, head, packed = (_text(git / name) for name in ("refs/remotes/origin/HEAD", "HEAD", "packed-refs"))
    if named := re.match(r"ref: refs/remotes/origin/(.+)", remote):
        return named[1]
    names = ("main", "master")
    local = (name for name in names if (git / "refs/heads" / name).exists() or f"refs/heads/{name}\n" in head + packed)
    return next(local, "main")


def _install_command(folder: Path) -> str:
    """Each leaves the packages where the action looks: in the job's Python, or in a `.venv` at or above the folder."""
    repository, settings = repository_of(folder), _text(folder / SETTINGS_FILE)
    above = (each for each in folder.parents if each.is_relative_to(repository))
    workspaces = (each for each in above if "[tool.uv.workspace]" in _text(each / SETTINGS_FILE))
    if any((each / "uv.lock").is_file() for each in (folder, *workspaces)):
        return "python -m pip install uv && uv sync --frozen"
    if (folder / "poetry.lock").is_file():
        return "python -m pip install poetry && POETRY_VIRTUALENVS_IN_PROJECT=true poetry install"
    has_dependencies = re.search(r"^\s*dependencies\s*=|^\[tool\.poetry", settings, re.MULTILINE)
    is_package = "[build-system]" in settings or (folder / "setup.py").is_file()
    if (folder / "requirements.txt").is_file() and not has_dependencies:
        return "python -m pip install -r requirements.txt" + (" ." if is_package else "")
    if has_dependencies and not is_package and "[project]" in settings:  # pip would try to build it, and often fail.
        return f"python -m pip install uv && uv pip install --system -r {SETTINGS_FILE}"
    return "python -m pip install ."


def _text(file: Path) -> str:
    return file.read_text("utf-8-sig", "replace") if file.is_file() else ""


def _quoted(text: str) -> str:
    """A JSON string is one of YAML too. Even in one, GitHub would evaluate `${{ }}`."""
    literal = json.dumps(text.replace("${{", "${{ '${{' }}"), ensure_ascii=False)
    return "".join(each if each.isprintable() else f"\\U{ord(each):08x}" for each in literal)
