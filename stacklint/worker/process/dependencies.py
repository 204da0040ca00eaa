"""For the cache: all that a job's snapshot depends on. Without this record, the snapshot is not kept."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from stacklint.job import Job
from stacklint.reads import READS_FILE
from stacklint.reads.recorder import Recorder
from stacklint.worker.guard import exemption, overlay
from stacklint.worker.tracing import frames
from stacklint.worker.tracing.patching import intercept


class Dependencies:
    def __init__(self, job: Job) -> None:
        """Make it after the guard is armed, so that it sees paths as the target gives them."""
        self._job, self.recorder = job, Recorder(frames.is_user_frame)
        for scratch in (Path(job.scratch), Path(job.scratch).resolve()):
            self.recorder.ignore(scratch.parent)
        # A file that is appended to, or opened as a database, is looked at by the overlay alone.
        intercept(overlay, "_mode", self._look_up)

    @classmethod
    def if_asked_for(cls, job: Job) -> "Dependencies | None":
        """What the first start read is lost to a second."""
        return cls(job) if job.records_reads and not (job.allow or job.with_examples) else None

    def publish(self) -> None:
        if self.recorder.is_repeatable:
            with exemption.real_files():
                reads = self.recorder.reads()
            Path(self._job.scratch, READS_FILE).write_text(json.dumps(vars(reads)))

    def _look_up(self, original: Callable[..., int], path: Any, /) -> int:
        self.recorder.look_up(path)
        return original(path)
