"""The labelled agent files in `fixtures/`."""

import re
import shutil
from importlib.metadata import version
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet

REPOSITORY = Path(__file__).parent.parent.parent
FIXTURES = REPOSITORY / "fixtures"
_EXPECT = re.compile(rb" *# expect: [a-z-]+")
_VERSIONS = re.compile(rb"# deepagents: (.+)")


def deepagents_is(specifier):
    return version("deepagents") in SpecifierSet(specifier)


def needs_deepagents(specifier):
    return pytest.mark.skipif(not deepagents_is(specifier), reason=f"needs deepagents {specifier}")


def suits_this_release(file):
    header = _VERSIONS.match(file.read_bytes())
    return not header or deepagents_is(header[1].decode().strip())


def copy_case(case, folder):
    """Copy `RULE/FILE.py` with its neighbours, without its labels. Returns the copy and the labelled lines."""
    source = (FIXTURES / case).read_bytes()
    if not suits_this_release(FIXTURES / case):
        pytest.skip("needs another release of deepagents")
    copy = folder / case
    shutil.copytree((FIXTURES / case).parent, copy.parent, dirs_exist_ok=True)
    copy.write_bytes(_EXPECT.sub(b"", source))
    return copy, {number for number, line in enumerate(source.splitlines(), 1) if _EXPECT.search(line)}
