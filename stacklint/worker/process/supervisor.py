"""Imports the libraries once, runs each job in a process of its own, and leaves none of them behind.

Each line on stdin is a batch: `{"jobs": [...], "parallel": N, "stay": bool}`. Each line on stdout reports one
finished job: `[index, exit status]`. The results are files in the job's scratch folder.
"""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
import traceback
from collections import deque
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import NoReturn

from stacklint.job import CANCEL_FILE, STACK_FILE, START_AGAIN, Job, can_fork
from stacklint.reads import READS_FILE
from stacklint.worker.guard.kernel import notices
from stacklint.worker.load.importing import shadowed_modules
from stacklint.worker.process import run, warm
from stacklint.worker.tracing.patching import real_exit

BOOT = Path(__file__).parents[1] / "boot.py"
POLL_SECONDS = 0.003
GRACE_SECONDS = 90
"""A job's own watchdog keeps the deadline. This is for when the watchdog itself is dead."""


@dataclass
class Child:
    index: int
    job: Job
    pid: int
    process: subprocess.Popen[bytes] | None
    deadline: float

    def status(self) -> int | None:
        if self.process:
            return self.process.poll()
        pid, status = os.waitpid(self.pid, os.WNOHANG)
        return os.waitstatus_to_exitcode(status) if pid else None

    def is_overdue(self) -> bool:
        """A job that makes progress, as from one scene of a rehearsal to the next, gets its time anew."""
        if time.monotonic() <= self.deadline:
            return False
        try:
            quiet = time.time() - Path(self.job.scratch, STACK_FILE).stat().st_mtime
        except OSError:
            return True
        return quiet > self.job.timeout + GRACE_SECONDS

    def kill(self) -> None:
        with contextlib.suppress(OSError):
            if sys.platform == "win32":
                os.kill(self.pid, signal.SIGTERM)
            else:
                os.killpg(self.pid, signal.SIGKILL)


def main(mode: str, *files: str) -> NoReturn:
    """`run JOB_FILE` is one spawned job. `serve FILE...` first imports the libraries that those files mention."""
    run.install_patches()
    if mode == "run":
        run.execute(Job(**json.loads(Path(files[0]).read_bytes())))
    running: list[Child] = []
    signal.signal(signal.SIGTERM, lambda *_: _leave(running))
    signal.signal(signal.SIGINT, lambda *_: _leave(running))
    try:
        if can_fork():
            notices.start_sentry()
            warm.preload_for(files)
        for line in sys.stdin:
            batch = json.loads(line)
            _serve([Job(**job) for job in batch["jobs"]], batch["parallel"], batch["stay"], running)
    except Exception:
        print(traceback.format_exc(), flush=True)
    _leave(running)


def _serve(jobs: list[Job], parallel: int, stay: bool, running: list[Child]) -> None:
    host = os.getppid()
    waiting = deque(enumerate(jobs))
    if can_fork():
        warm.preload_for(job.path for job in jobs if job.path)
    while waiting or running:
        while waiting and len(running) < parallel:
            index, job = waiting.popleft()
            if _is_cancelled(job):
                print(json.dumps([index, 1]), flush=True)
            else:
                running.append(_start(index, job))
        time.sleep(POLL_SECONDS)
        if os.getppid() != host:
            _leave(running)
        for child in list(running):
            if child.is_overdue() or _is_cancelled(child.job):
                child.kill()
            if (status := child.status()) is None:
                continue
            child.kill()  # With `--allow subprocess`, its group may outlive it.
            running.remove(child)
            if status == START_AGAIN and not child.job.with_examples:
                _clear(Path(child.job.scratch))
                waiting.appendleft((child.index, replace(child.job, with_examples=True)))
                continue
            learned = warm.imported_by(child.job)
            print(json.dumps([child.index, status]), flush=True)
            if can_fork() and (stay or waiting):
                warm.preload(learned)


def _clear(scratch: Path) -> None:
    """Only the record of what the first start read stays for the second."""
    record = scratch / READS_FILE
    reads = record.read_bytes() if record.exists() else None
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(exist_ok=True)
    if reads:
        record.write_bytes(reads)


def _is_cancelled(job: Job) -> bool:
    return Path(job.scratch).with_name(CANCEL_FILE).exists()


def _start(index: int, job: Job) -> Child:
    deadline = time.monotonic() + job.timeout + GRACE_SECONDS
    # A file that shadows a library must be on the path before that library is imported.
    if can_fork() and not shadowed_modules(job):
        if pid := os.fork():
            with contextlib.suppress(OSError):
                os.setpgid(pid, pid)
            return Child(index, job, pid, None, deadline)
        os.setpgid(0, 0)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        run.execute(job)
    job_file = Path(job.scratch, "job.json")
    job_file.write_text(json.dumps(asdict(job)))
    process = subprocess.Popen(
        [sys.executable, BOOT, "run", job_file],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    )
    return Child(index, job, process.pid, process, deadline)


def _leave(running: list[Child]) -> NoReturn:
    for child in running:
        child.kill()
    for child in running:
        with contextlib.suppress(OSError):  # It may have been waited for already.
            while child.status() is None:
                time.sleep(POLL_SECONDS)
    real_exit(0)
