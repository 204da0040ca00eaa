import os
import subprocess
import sys
import time

import pytest

from stacklint.bytecode import KEPT_SECONDS

SCRIPT = """
import os, sys
from stacklint import bytecode
bytecode.install()
compiled = []
sys.addaudithook(lambda event, arguments: event == "compile" and compiled.append(arguments[1]))
sys.path[:0] = ["site-packages", "."]
import library, own
print(library.VALUE, *sorted(os.path.basename(name)[:-3] for name in compiled))
"""


@pytest.fixture
def imported(tmp_path):
    (tmp_path / "site-packages").mkdir()
    (tmp_path / "site-packages/library.py").write_text("VALUE = 1")
    (tmp_path / "own.py").write_text("SECRET = 'hunter2'")

    def run(*flags):
        environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": ""}
        command = [sys.executable, *flags, "-c", SCRIPT]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    return run


def kept(folder):
    return [file for file in folder.glob("cache/**/*") if file.is_file()]


def test_a_library_is_compiled_once_and_the_projects_own_code_is_never_kept(imported, tmp_path):
    assert imported("-B") == ["1", "library", "own"]
    assert imported("-B") == ["1", "own"]
    assert not any(b"hunter2" in file.read_bytes() for file in kept(tmp_path))


def test_an_edit_that_keeps_the_size_and_a_damaged_entry_are_both_compiled_again(imported, tmp_path):
    imported("-B")
    (tmp_path / "site-packages/library.py").write_text("VALUE = 2")
    assert imported("-B") == ["2", "library", "own"]

    for file in kept(tmp_path):
        file.write_bytes(file.read_bytes()[:20])
    assert imported("-B") == ["2", "library", "own"]


def test_nothing_is_kept_where_python_keeps_its_own(imported, tmp_path):
    imported()

    assert not (tmp_path / "cache").exists()


def test_the_folder_of_an_environment_that_is_no_longer_used_is_dropped(imported, tmp_path):
    (old := tmp_path / "cache/stacklint/bytecode/old").mkdir(parents=True)
    os.utime(old, (0, time.time() - KEPT_SECONDS - 60))

    imported("-B")

    assert not old.exists()
