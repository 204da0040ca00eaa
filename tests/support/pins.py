"""Whole outputs, kept in files. `pytest -m "" --inline-snapshot=create,fix`, without `-n`, writes them again."""

import re
import sys
from importlib.metadata import version
from pathlib import Path

import click
import pytest
from inline_snapshot import external_file

from support.cases import REPOSITORY, deepagents_is

PINNED = REPOSITORY / "tests/pinned"
# Older releases assemble other agents, and newer Pythons word their errors differently.
_APPLIES = deepagents_is(">=0.7.32") and sys.version_info[:2] == (3, 11)


def assert_pinned(name, text):
    """Call this last: where no pin applies, it ends the test as skipped."""
    if not _APPLIES:
        pytest.skip("all else passed, but output is pinned only for Python 3.11 with deepagents 0.7.32 or later")
    assert _portable(text) == external_file(PINNED / f"{name}.txt")


def _portable(text):
    text = click.unstyle(text).replace(str(Path.cwd()), "PROJECT").replace(str(Path.home()), "HOME")
    text = re.sub(r"/\S*/stacklint-scratch-\w+(/tmp\w+)*", "SCRATCH", text)
    for library in ("deepagents", "langchain"):
        text = text.replace(version(library), "VERSION")
    return re.sub(r"\b3\.11\.\d+", "VERSION", text.replace(sys.executable, "PYTHON"))
