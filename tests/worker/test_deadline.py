"""The watchdog does not harm the job that it watches, and the last-resort deadline spares one that makes progress."""

import gc
import os
import threading
import time

from stacklint.job import STACK_FILE, Job
from stacklint.worker.process.supervisor import GRACE_SECONDS, JobProcess
from stacklint.worker.process.watchdog import Watchdog
from stacklint.worker.runtime import frames


def test_progress_puts_off_the_last_resort(tmp_path):
    job = Job("agent.py", str(tmp_path), scratch=str(tmp_path))
    watchdog = Watchdog(job, lambda _: None, lambda: False)
    child = JobProcess(0, job, 0, None, started=time.monotonic() - job.timeout - GRACE_SECONDS - 1)
    with watchdog._stack_file:
        os.utime(tmp_path / STACK_FILE, (0, 0))
        assert child.is_overdue()

        watchdog.restart(job.timeout)

        assert not child.is_overdue()


def test_no_garbage_is_collected_while_another_threads_frames_are_read():
    """In Python 3.11 a collection at that moment corrupts memory."""
    is_deep, is_done, collections = threading.Event(), threading.Event(), []

    def descend(depth):
        return descend(depth - 1) if depth else is_deep.set() or is_done.wait()

    def count(phase, _):
        collections.append(phase)

    thread = threading.Thread(target=descend, args=(300,))
    thread.start()
    is_deep.wait()
    thresholds = gc.get_threshold()
    gc.collect(0)
    gc.set_threshold(20)
    gc.callbacks.append(count)
    try:
        stack = frames.thread_stack(thread.ident)
    finally:
        gc.callbacks.remove(count)
        gc.set_threshold(*thresholds)
        is_done.set()

    assert len(stack) > 300
    assert collections.count("start") <= 1  # The one that was put off.
    assert gc.isenabled()
