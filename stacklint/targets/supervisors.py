"""Starting the process that imports the libraries. This module is light, so that it can come before all others."""

import atexit
import contextlib
import itertools
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from stacklint.errors import StacklintError
from stacklint.targets.interpreter import choose_python

BOOT = Path(__file__).parent.parent / "worker" / "boot.py"
_ENVIRONMENT = {
    "PYTHONHASHSEED": "0",  # A prompt that is made from a set must be the same on every run.
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "MPLBACKEND": "agg",
}
_MAX_HINTS = 20

Supervisor = subprocess.Popen[str]
_early: dict[str, Supervisor] = {}


def start_supervisor(python: str, hints: Sequence[str] = ()) -> Supervisor:
    """The supervisor at once imports the libraries that the files in `hints` mention. It runs none of those files."""
    return _early.pop(python, None) or subprocess.Popen(
        [python, BOOT, "serve", *hints],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | _ENVIRONMENT,
        text=True,
        errors="replace",
        start_new_session=True,  # Ctrl-C goes to us alone, and we end it in good order.
    )


def stop_supervisor(supervisor: Supervisor) -> None:
    supervisor.terminate()  # It kills its jobs before it leaves.
    with contextlib.suppress(OSError):
        supervisor.communicate()


def head_start(arguments: Sequence[str]) -> None:
    """Guess the interpreter from a command line, so that it imports the libraries while we import our own code.

    A wrong guess costs nothing but that head start.
    """
    words = [word for argument in arguments for word in argument.split("=", 1)]
    if "--run" in words:
        return
    requested = next((value for flag, value in itertools.pairwise(words) if flag == "--python"), None)
    files = [name for word in words[:_MAX_HINTS] if (name := word.partition(":")[0]).endswith(".py")]
    with contextlib.suppress(StacklintError, OSError, RuntimeError):
        python = choose_python(requested, Path(files[0]).resolve().parent if files else Path.cwd(), Path.cwd())
        _early[python] = start_supervisor(python, files)
        atexit.register(_stop_unused)


def _stop_unused() -> None:
    for supervisor in _early.values():
        stop_supervisor(supervisor)
