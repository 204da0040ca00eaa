"""Running jobs in the user's interpreter, and reading their answers."""

import contextlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Protocol, Self

import msgspec

from stacklint.job import CANCEL_FILE, DONE_FILE, EARLY_FILE, STACK_FILE, Job
from stacklint.judging import judged
from stacklint.snapshot import Place, Problem, Site, Snapshot
from stacklint.targets.supervisors import Supervisor, start_supervisor, stop_supervisor

MAX_DEFAULT_JOBS = 8
_REPLY = re.compile(r"\[(\d+), (-?\d+)\]$")
_FRAME = re.compile(r'File "(.+?)", line (\d+)')

Inspector = Callable[[Job, Snapshot], None]
"""Sees each answer, while the job's scratch folder is still there."""


class Runner(Protocol):
    def run(self, python: str, jobs: Sequence[Job], parallel: int | None = None) -> Iterator[Snapshot]: ...


class Workers:
    """One supervisor for each interpreter. With `stay_warm`, later runs reuse its imported libraries."""

    def __init__(self, *, stay_warm: bool = False) -> None:
        self._stay_warm = stay_warm
        self._supervisors: dict[str, Supervisor] = {}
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
        self, python: str, jobs: Sequence[Job], parallel: int | None = None, keep: Inspector | None = None
    ) -> Iterator[Snapshot]:
        """Starts at once. The snapshots come in the order of the jobs, and wait on disk until they are asked for."""
        jobs = [replace(job, scratch=tempfile.mkdtemp(dir=self.scratch)) for job in jobs]
        parallel = parallel or min(os.cpu_count() or 1, MAX_DEFAULT_JOBS)
        batch = {"jobs": [asdict(job) for job in jobs], "parallel": parallel, "stay": self._stay_warm}
        if python not in self._supervisors or self._supervisors[python].poll() is not None:
            try:
                self._supervisors[python] = start_supervisor(python)
            except OSError as error:
                return iter([_unusable(job, python, error.strerror) for job in jobs])
        supervisor = self._supervisors[python]
        assert supervisor.stdin
        with contextlib.suppress(OSError):  # It has died, and `_collect` will say why.
            print(json.dumps(batch, default=str), file=supervisor.stdin, flush=True)
        return self._collect(python, supervisor, jobs, keep)

    def _collect(
        self, python: str, supervisor: Supervisor, jobs: Sequence[Job], keep: Inspector | None
    ) -> Iterator[Snapshot]:
        assert supervisor.stdout
        statuses: dict[int, int] = {}
        last_words = "it exited without an answer"
        for index, job in enumerate(jobs):
            while index not in statuses and (line := supervisor.stdout.readline()):
                if reply := _REPLY.search(line):
                    statuses[int(reply[1])] = int(reply[2])
                else:
                    last_words = line.strip()
            answer = read_answer(job, statuses.pop(index)) if index in statuses else _unusable(job, python, last_words)
            if answer.failure and not self.is_cancelled:
                from stacklint.targets.unrun import with_unrun_code

                answer = with_unrun_code(answer, job)
            if keep:
                keep(job, answer)
            yield answer
            shutil.rmtree(job.scratch, ignore_errors=True)


def _unusable(job: Job, python: str, reason: str | None) -> Snapshot:
    return Snapshot(job.target, failure=Problem(f"cannot run {python}: {reason}", "choose another with `--python`"))


def decoded(answer: bytes | str) -> Snapshot:
    return judged(msgspec.json.decode(answer, type=Snapshot))


def read_answer(job: Job, status: int) -> Snapshot:
    done, early = Path(job.scratch, DONE_FILE), Path(job.scratch, EARLY_FILE)
    try:
        if done.exists():
            return decoded(done.read_bytes())
        if early.exists():
            snapshot = decoded(early.read_bytes())
            return replace(snapshot, gaps=(*snapshot.gaps, _death(job, status)))
    except msgspec.DecodeError as error:
        return Snapshot(
            job.target, failure=Problem(f"stacklint could not read its own capture: {error}", "please report this")
        )
    return Snapshot(job.target, failure=_death(job, status))


def _death(job: Job, status: int) -> Problem:
    file = Path(job.scratch, STACK_FILE)
    dump = file.read_text(errors="replace") if file.exists() else ""
    if dump.startswith("Traceback"):
        frame = _FRAME.findall(dump)[-1]
        cause = f"{dump.strip().splitlines()[-1]} ({Path(frame[0]).name}:{frame[1]})"
        return Problem(f"stacklint failed on this target: {cause}", "this is our bug; please report it")
    own = (Site(path, int(line)) for path, line in _FRAME.findall(dump) if _is_in_project(path, job))
    place = Place("call", (site,)) if (site := next(own, None)) else None
    if dump.startswith("Timeout"):
        return Problem(f"the target was still running here after {job.timeout:g} s", "raise `--timeout`", place)
    cause = dump.partition("\n")[0].removeprefix("Fatal Python error: ") or f"exit status {status}"
    return Problem(f"the interpreter died ({cause})", "`--verbose` shows the target's output", place)


def _is_in_project(path: str, job: Job) -> bool:
    return path == job.path or (path.startswith(job.root) and "site-packages" not in path and "/worker/" not in path)
