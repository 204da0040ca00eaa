"""Measures stacklint on any project, against importing the module of its agent, and prints a Markdown table.

Usage: python benchmarks/project.py FOLDER MODULE [--python PATH], with the interpreter that stacklint is installed in.
MODULE is imported for real, from FOLDER, and nothing guards it. Unix only.
"""

import argparse
import os
import shlex
import sys
import tempfile
from pathlib import Path

from measuring import STACKLINT, medians, print_table

RUNS = ("check", "check --rehearse", "show .", "lock", "report")


def arguments_of(run, scratch):
    """Nothing is written to the project."""
    words = shlex.split(run)
    option = {"lock": "--lock-file", "report": "--output"}.get(words[0])
    return [*words, option, str(Path(scratch, words[0]))] if option else words


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("module", help="the dotted name of the module that builds the agent")
    parser.add_argument("--python", default=sys.executable, help="the project's interpreter")
    parser.add_argument("--run", action="append", help=f"what to measure; by default: {', '.join(RUNS)}")
    parser.add_argument("--against", metavar="PROGRAM", help="another stacklint, whose `check` is measured too")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    python = Path(options.python).absolute()
    against = options.against and Path(options.against).absolute()
    os.chdir(options.folder)

    with tempfile.TemporaryDirectory() as scratch:
        cases = {f"`import {options.module}`": ([python, "-c", f"import {options.module}"], (0,))}
        for run in options.run or RUNS:
            cases[f"`{run}`"] = [STACKLINT, *arguments_of(run, scratch), "--python", python], (0, 1, 2)
        if against:
            cases["`check` of the other"] = [against, "check", "--python", python], (0, 1, 2)
        medians(dict(list(cases.items())[:2]), 1)  # Fills the bytecode caches.
        print_table(medians(cases, options.repeats))


if __name__ == "__main__":
    main()
