"""Running jobs in the user's interpreter, and reading their answers."""

import contextlib
import json
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Protocol, Self

from stacklint.job import CANCEL_FILE, Job
from stacklint.snapshot import Problem, Snapshot
from stacklint.targets.answers import read_answer
from stacklint.targets.supervisors import Supervisor, start_supervisor, stop_supervisor

MAX_DEFAULT_JOBS = 8
_REPLY = re.compile(r"\[(\d+), (-?\d+)\]$")

OnAnswer = Callable[[Job, Snapshot], None]
"""A function that sees each answer, while the job's scratch folder is still there."""


class Runner(Protocol):
    def run(self, python: str, jobs: Sequence[Job], parallel: int | None = None) -> Iterator[Snapshot]: ...


class Workers:
    """One supervisor for each interpreter. With `stay_warm`, later runs reuse its imported libraries."""

    def __init__(self, *, stay_warm: bool = False) -> None:
        self._stay_warm = stay_warm
        self._supervisors: dict[str, Supervisor] = {}
        self._jobs_sent = 0
        self._statuses: dict[int, int] = {}
        """By the job's number in this run. A batch may be sent before the last one has been collected."""
        # Resolved, since the guard knows the folder by its real name, and Windows often gives a short one.
        self.scratch = Path(tempfile.mkdtemp(prefix="stacklint-scratch-")).resolve()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for supervisor in self._supervisors.values():
            stop_supervisor(supervisor)
        shutil.rmtree(self.scratch, ignore_errors=True)

    def cancel(self) -> None:
        """From any thread: until `resume`, each job ends at once, and its answer means nothing."""
        (self.scratch / CANCEL_FILE).touch()

    def resume(self) -> None:
        (self.scratch / CANCEL_FILE).unlink(missing_ok=True)

    @property
    def is_cancelled(self) -> bool:
        return (self.scratch / CANCEL_FILE).exists()

    def run(
        self, python: str, jobs: Sequence[Job], parallel: int | None = None, keep: OnAnswer | None = None
    ) -> Iterator[Snapshot]:
        """Starts at once. The snapshots come in the order of the jobs, and wait on disk until they are asked for."""
        jobs = [replace(job, scratch=tempfile.mkdtemp(dir=self.scratch)) for job in jobs]
        started = time.time_ns()
        parallel = parallel or min(os.cpu_count() or 1, MAX_DEFAULT_JOBS)
        first, self._jobs_sent = self._jobs_sent, self._jobs_sent + len(jobs)
        batch = {"jobs": [asdict(job) for job in jobs], "first": first, "parallel": parallel, "stay": self._stay_warm}
        if python not in self._supervisors or self._supervisors[python].poll() is not None:
            try:
                self._supervisors[python] = start_supervisor(python)
            except OSError as error:
                return iter([_unusable(job, python, error.strerror) for job in jobs])
        supervisor = self._supervisors[python]
        assert supervisor.stdin
        with contextlib.suppress(OSError):  # It has died, and `_collect` will say why.
            print(json.dumps(batch, default=str), file=supervisor.stdin, flush=True)
        return self._collect(python, supervisor, dict(enumerate(jobs, first)), keep, started)

    def _collect(
        self, python: str, supervisor: Supervisor, jobs: dict[int, Job], keep: OnAnswer | None, started: int
    ) -> Iterator[Snapshot]:
        assert supervisor.stdout
        statuses = self._statuses
        last_words = "it exited without an answer"
        for index, job in jobs.items():
            while index not in statuses and (line := supervisor.stdout.readline()):
                if reply := _REPLY.search(line):
                    statuses[int(reply[1])] = int(reply[2])
                else:
                    last_words = line.strip()
            answer = (
                read_answer(job, statuses.pop(index), started)
                if index in statuses
                else _unusable(job, python, last_words)
            )
            if answer.failure and not self.is_cancelled:
                from stacklint.targets.unrun import with_unrun_code

                answer = with_unrun_code(answer, job)
            if keep:
                keep(job, answer)
            yield answer
            shutil.rmtree(job.scratch, ignore_errors=True)


def _unusable(job: Job, python: str, reason: str | None) -> Snapshot:
    return Snapshot(job.target, failure=Problem(f"cannot run {python}: {reason}", "choose another with `--python`"))
