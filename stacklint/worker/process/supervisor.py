"""Imports the libraries once, runs each job in a process of its own, and leaves none of them behind.

Each line on stdin is a batch: `{"jobs": [...], "first": N, "parallel": N, "stay": bool}`, whose jobs are numbered from
`first`. Each line on stdout reports one finished job: `[number, exit status]`. The results are files in the job's
scratch folder.
"""

import contextlib
import json
import os
import queue
import shutil
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, NoReturn

from stacklint.inputs import READS_FILE
from stacklint.job import (
    CANCEL_FILE,
    DONE_FILE,
    NEXT_FILE,
    PERMITTED_FILE,
    STACK_FILE,
    START_AGAIN,
    Job,
    Start,
    can_fork,
)
from stacklint.worker.guard.kernel import notices
from stacklint.worker.load.importing import shadowed_modules
from stacklint.worker.process import run, spawning, warm
from stacklint.worker.runtime.patching import real_exit

POLL_SECONDS = 0.003
MAX_POLL_SECONDS = 0.02
MAX_SPARES = 2
GRACE_SECONDS = 90
"""A job's own watchdog keeps the deadline. This is for when the watchdog itself is dead."""

_spawner = spawning.Spawner()


class Lifeline(NamedTuple):
    """A pipe to which nobody writes. Its end tells each job that the supervisor is gone, however it went."""

    jobs_end: int
    supervisors_end: int


@dataclass
class JobProcess:
    index: int
    job: Job
    pid: int
    process: subprocess.Popen[bytes] | None
    started: float = field(default_factory=time.monotonic)

    def status(self) -> int | None:
        if self.process:
            return self.process.poll()
        pid, status = os.waitpid(self.pid, os.WNOHANG)
        return os.waitstatus_to_exitcode(status) if pid else None

    def is_overdue(self) -> bool:
        """A job that makes progress, as from one scene of a rehearsal to the next, gets its time anew."""
        if time.monotonic() <= self.started + self.job.timeout + GRACE_SECONDS:
            return False
        try:
            quiet = time.time() - Path(self.job.scratch, STACK_FILE).stat().st_mtime
        except OSError:
            return True
        return quiet > self.job.timeout + GRACE_SECONDS

    def finish(self, scratch: str) -> None:
        """Leaves its answer in `scratch`."""
        self.kill()  # With `--allow subprocess`, its group may outlive it.
        if self.process and self.process.stdin:
            with contextlib.suppress(OSError):
                self.process.stdin.close()
        if self.job.scratch != scratch:
            spawning.move_files(self.job.scratch, scratch)
            shutil.rmtree(self.job.scratch, ignore_errors=True)

    def kill(self) -> None:
        with contextlib.suppress(OSError):
            if sys.platform == "win32":
                os.kill(self.pid, signal.SIGTERM)
            else:
                os.killpg(self.pid, signal.SIGKILL)


def main(mode: str, *files: str) -> NoReturn:
    """`run` is one spawned job. `serve FILE...` first imports the libraries that those files mention."""
    run.install_patches()
    if mode == "run":
        spawning.run_spawned()
    running: list[JobProcess] = []
    lifeline = Lifeline(*os.pipe())
    signal.signal(signal.SIGTERM, lambda *_: _leave(running))
    signal.signal(signal.SIGINT, lambda *_: _leave(running))
    try:
        if can_fork():
            notices.start_reporter()
            warm.preload_for(files)
        for line in sys.stdin if can_fork() else _lines_until_the_command_is_gone(running):
            batch = json.loads(line)
            jobs = dict(enumerate(map(Job.from_dict, batch["jobs"]), batch["first"]))
            _serve(jobs, batch["parallel"], batch["stay"], running, lifeline)
    except Exception:
        print(traceback.format_exc(), flush=True)
    _leave(running)


def _lines_until_the_command_is_gone(running: list[JobProcess]) -> Iterator[str]:
    """On Windows the parent's id outlives it, so only the end of stdin tells. One that forks can have no thread."""
    lines: queue.SimpleQueue[str] = queue.SimpleQueue()
    stdin = os.fdopen(os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # Windows holds up any other use of a handle that is being read.

    def read() -> None:
        for line in stdin:
            lines.put(line)
        _leave(running)

    threading.Thread(target=read, daemon=True).start()
    return iter(lines.get, None)


def _serve(jobs: dict[int, Job], parallel: int, stay: bool, running: list[JobProcess], lifeline: Lifeline) -> None:
    command = os.getppid()
    waiting, starts = deque(jobs.items()), 0
    if can_fork():
        warm.preload_for(job.path for job in jobs.values() if job.path)
        warm.preload_imports(jobs.values())
    while waiting or running:
        while waiting and len(running) < parallel:
            index, job = waiting.popleft()
            if _is_cancelled(job):
                print(json.dumps([index, 1]), flush=True)
            else:
                running.append(_start(index, job, lifeline))
                starts += 1
        youngest = min((time.monotonic() - child.started for child in running), default=0)
        time.sleep(min(POLL_SECONDS + youngest / 50, MAX_POLL_SECONDS))
        if os.getppid() != command:
            _leave(running)
        for child in list(running):
            if child.is_overdue() or _is_cancelled(child.job):
                child.kill()
            if (status := child.status()) is None:
                continue
            running.remove(child)
            job = replace(child.job, scratch=jobs[child.index].scratch)
            child.finish(job.scratch)
            learned = warm.imported_by(job)
            if status == START_AGAIN and (again := _next_start(job)):
                waiting.appendleft((child.index, again))
                _clear(Path(job.scratch))
            else:
                print(json.dumps([child.index, status]), flush=True)
            if not can_fork():
                _spawner.learn(learned)
            elif stay or waiting:
                warm.preload(learned)
    if stay and starts and not can_fork():
        _spawner.keep_spares(min(starts, parallel, MAX_SPARES), Path(job.scratch).parent)


def _next_start(job: Job) -> Job | None:
    """None if it was the target that chose this exit status."""
    try:
        return replace(job, start=Start(**json.loads(Path(job.scratch, NEXT_FILE).read_bytes())))
    except OSError:
        return None


def _clear(scratch: Path) -> None:
    """Only what the earlier starts have read and seen stays for the next."""
    if (scratch / DONE_FILE).exists():
        (scratch / DONE_FILE).replace(scratch / PERMITTED_FILE)
    for entry in scratch.iterdir():
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry, ignore_errors=True)
        elif entry.name not in (READS_FILE, PERMITTED_FILE):
            with contextlib.suppress(OSError):
                entry.unlink()


def _is_cancelled(job: Job) -> bool:
    return Path(job.scratch).with_name(CANCEL_FILE).exists()


def _start(index: int, job: Job, lifeline: Lifeline) -> JobProcess:
    # A file that shadows a library must be on the path before that library is imported.
    may_be_warm = not (job.start.is_cold or shadowed_modules(job) or warm.hides_a_library(job))
    if can_fork() and may_be_warm:
        if pid := os.fork():
            with contextlib.suppress(OSError):
                os.setpgid(pid, pid)
            return JobProcess(index, job, pid, None)
        os.setpgid(0, 0)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        os.close(lifeline.supervisors_end)
        run.execute(job, lifeline.jobs_end)
    process, job = _spawner.start(job, may_be_warm=may_be_warm)
    return JobProcess(index, job, process.pid, process)


def _leave(running: list[JobProcess]) -> NoReturn:
    _spawner.stop()
    for child in running:
        child.kill()
    for child in running:
        with contextlib.suppress(OSError):  # It may have been waited for already.
            while child.status() is None:
                time.sleep(POLL_SECONDS)
    real_exit(0)
