"""Starting a job in a new interpreter. Between the runs of a watcher, some wait with the libraries imported."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import NoReturn

from stacklint.job import Job
from stacklint.worker.guard.kernel import seatbelt
from stacklint.worker.process import run, warm
from stacklint.worker.runtime.patching import real_exit

BOOT = Path(__file__).parents[1] / "boot.py"
JOB_FILE = "job.json"

Process = subprocess.Popen[bytes]


class Spawner:
    def __init__(self) -> None:
        self._spares: list[tuple[Process, str]] = []
        """Each has a scratch folder of its own, since Seatbelt must be told of it at the start."""
        self._modules: dict[str, None] = {}

    def start(self, job: Job, *, may_be_warm: bool) -> tuple[Process, Job]:
        """The job that it gives back may have another scratch folder."""
        self._spares = [each for each in self._spares if each[0].poll() is None]
        if self._spares and may_be_warm and not job.permissions:
            process, scratch = self._spares.pop(0)
            move_files(job.scratch, scratch)
            job = replace(job, scratch=scratch)
        else:
            process = _spawn(job.permissions, job.scratch, [])
        Path(job.scratch, JOB_FILE).write_text(json.dumps(asdict(job)))
        _tell(process, job.scratch)
        return process, job

    def learn(self, modules: Iterable[str]) -> None:
        self._modules |= dict.fromkeys(modules)

    def keep_spares(self, count: int, folder: Path) -> None:
        while len(self._spares) < count:
            scratch = tempfile.mkdtemp(dir=folder)
            self._spares.append((_spawn([], scratch, list(self._modules)), scratch))

    def stop(self) -> None:
        for process, _ in self._spares:
            process.kill()
            process.wait()


def run_spawned() -> NoReturn:
    """stdin has a line with the modules to import, and one with the scratch folder. It ends with the supervisor."""
    if modules := json.loads(sys.stdin.buffer.readline() or "[]"):
        warm.preload(modules)
    if not (line := sys.stdin.buffer.readline()):
        real_exit(0)
    run.execute(Job.from_dict(json.loads(Path(json.loads(line), JOB_FILE).read_bytes())), lifeline=os.dup(0))


def move_files(source: str, target: str) -> None:
    for file in list(filter(Path.is_file, Path(source).iterdir())):
        file.replace(Path(target, file.name))


def _spawn(permissions: list[str], scratch: str, modules: list[str]) -> Process:
    command = [*seatbelt.launcher(permissions, scratch), sys.executable, str(BOOT), "run"]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True)
    _tell(process, modules)
    return process


def _tell(process: Process, value: object) -> None:
    assert process.stdin
    with contextlib.suppress(OSError):  # It has died, and its status will say so.
        process.stdin.write(f"{json.dumps(value)}\n".encode())
        process.stdin.flush()
