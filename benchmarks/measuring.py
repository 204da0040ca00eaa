"""Running commands, and what they cost."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

STACKLINT = str(Path(sys.executable).with_name("stacklint"))


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    """Of the process and all below it."""
    mebibytes: float
    """The peak of the largest of those processes."""


def cost_of(command, exit_codes=(0,), **options):
    with tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=errors, **options
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if os.waitstatus_to_exitcode(status) not in exit_codes:
            errors.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed:\n{errors.read().decode(errors='replace')}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def medians(cases, repeats, measure=cost_of):
    """`cases` has the arguments of `measure`, by label. They take turns, so that a busy spell weighs on all alike."""
    rounds = [{label: measure(*case) for label, case in cases.items()} for _ in range(repeats)]
    by_label = {label: zip(*(each[label] for each in rounds), strict=True) for label in cases}
    return {label: Cost(*map(statistics.median, columns)) for label, columns in by_label.items()}


def print_table(costs):
    """Each ratio is to the first row."""
    first = next(iter(costs.values()))
    print("| run | seconds | ratio | CPU seconds | ratio | peak MiB | ratio |\n|---|--:|--:|--:|--:|--:|--:|")
    for label, cost in costs.items():
        cells = (f"{value:.2f} | {value / base:.2f}" for value, base in zip(cost, first, strict=True))
        print(f"| {label} | {' | '.join(cells)} |", flush=True)
