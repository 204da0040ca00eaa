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
    branches: [main]

permissions:
  contents: read

jobs:
  agents:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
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
        python=_quoted(release[0] if release else "3.12"),
        install=_install_command(folder),
        folder=_quoted(folder.relative_to(repository_of(folder)).as_posix()),
    )


def _install_command(folder: Path) -> str:
    if (folder / "uv.lock").is_file():
        return "python -m pip install uv && uv sync --frozen"
    settings = folder / SETTINGS_FILE
    is_package = settings.is_file() and re.search(rb"\[(project|tool\.poetry)\]", settings.read_bytes())
    if (folder / "requirements.txt").is_file() and not is_package:
        return "python -m pip install -r requirements.txt"
    return "python -m pip install ."


def _quoted(text: str) -> str:
    """A JSON string is one of YAML too. Even in one, GitHub would evaluate `${{ }}`."""
    literal = json.dumps(text.replace("${{", "${{ '${{' }}"), ensure_ascii=False)
    return "".join(each if each.isprintable() else f"\\U{ord(each):08x}" for each in literal)
