"""The supervisor's last-resort deadline spares a job that makes progress."""

import os
import time

from stacklint.job import STACK_FILE, Job
from stacklint.worker.process.supervisor import GRACE_SECONDS, JobProcess
from stacklint.worker.process.watchdog import Watchdog


def test_progress_puts_off_the_last_resort(tmp_path):
    job = Job("agent.py", str(tmp_path), scratch=str(tmp_path))
    watchdog = Watchdog(job, lambda _: None, lambda: False)
    child = JobProcess(0, job, 0, None, started=time.monotonic() - job.timeout - GRACE_SECONDS - 1)
    with watchdog._stack_file:
        os.utime(tmp_path / STACK_FILE, (0, 0))
        assert child.is_overdue()

        watchdog.restart(job.timeout)

        assert not child.is_overdue()
