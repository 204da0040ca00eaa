"""Running jobs in the user's interpreter, and reading their answers."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Self

import msgspec

from stacklint.snapshot import Place, Problem, Site, Snapshot
from stacklint.snapshot.job import DONE_FILE, EARLY_FILE, STACK_FILE, Job

BOOT = Path(__file__).parent.parent / "worker" / "boot.py"
MAX_DEFAULT_JOBS = 8
_ENVIRONMENT = {
    "PYTHONHASHSEED": "0",  # A prompt that is made from a set must be the same on every run.
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "MPLBACKEND": "agg",
}
_FRAME = re.compile(r'File "(.+?)", line (\d+)')


class Workers:
    """One supervisor for each interpreter. With `stay_warm`, later runs reuse its imported libraries."""

    def __init__(self, *, stay_warm: bool = False) -> None:
        self._stay_warm = stay_warm
        self._supervisors: dict[str, subprocess.Popen[str]] = {}
        self._scratch = Path(tempfile.mkdtemp(prefix="stacklint-"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for supervisor in self._supervisors.values():
            supervisor.terminate()  # It kills its jobs before it leaves.
            with contextlib.suppress(OSError):
                supervisor.communicate()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def run(self, python: str, jobs: Sequence[Job], parallel: int | None = None) -> Iterator[Snapshot]:
        """Starts at once. The snapshots come in the order of the jobs, and wait on disk until they are asked for."""
        jobs = [replace(job, scratch=tempfile.mkdtemp(dir=self._scratch)) for job in jobs]
        parallel = parallel or min(os.cpu_count() or 1, MAX_DEFAULT_JOBS)
        batch = {"jobs": [asdict(job) for job in jobs], "parallel": parallel, "stay": self._stay_warm}
        try:
            supervisor = self._supervisor(python, verbose=any(job.verbose for job in jobs))
        except OSError as error:
            return iter([_unusable(job, python, error.strerror) for job in jobs])
        assert supervisor.stdin
        with contextlib.suppress(OSError):  # It has died, and `_collect` will say why.
            print(json.dumps(batch, default=str), file=supervisor.stdin, flush=True)
        return self._collect(python, supervisor, jobs)

    def _supervisor(self, python: str, *, verbose: bool) -> subprocess.Popen[str]:
        if python not in self._supervisors or self._supervisors[python].poll() is not None:
            with (self._scratch / "stderr.txt").open("w") as log:
                self._supervisors[python] = subprocess.Popen(
                    [python, BOOT],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=None if verbose else log,
                    env=os.environ | _ENVIRONMENT,
                    text=True,
                    errors="replace",
                )
        return self._supervisors[python]

    def _collect(self, python: str, supervisor: subprocess.Popen[str], jobs: Sequence[Job]) -> Iterator[Snapshot]:
        assert supervisor.stdout
        statuses: dict[int, int] = {}
        for index, job in enumerate(jobs):
            while index not in statuses and (line := supervisor.stdout.readline()):
                if reply := re.search(r"\[(\d+), (-?\d+)\]$", line):  # A start-up script may print too.
                    statuses[int(reply[1])] = int(reply[2])
            if index in statuses:
                yield _read_answer(job, statuses.pop(index))
            else:
                log = (self._scratch / "stderr.txt").read_text(errors="replace").strip()
                yield _unusable(job, python, log.rpartition("\n")[2] or "it exited without an answer")
            shutil.rmtree(job.scratch, ignore_errors=True)


def _unusable(job: Job, python: str, reason: str | None) -> Snapshot:
    return Snapshot(job.target, failure=Problem(f"cannot run {python}: {reason}", "choose another with `--python`"))


def _read_answer(job: Job, status: int) -> Snapshot:
    done, early = Path(job.scratch, DONE_FILE), Path(job.scratch, EARLY_FILE)
    try:
        if done.exists():
            return msgspec.json.decode(done.read_bytes(), type=Snapshot)
        if early.exists():
            snapshot = msgspec.json.decode(early.read_bytes(), type=Snapshot)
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
