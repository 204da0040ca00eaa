"""For the cache: all that a job's snapshot depends on. Without this record, the snapshot is not kept."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from stacklint.job import Job
from stacklint.reads import READS_FILE
from stacklint.reads.recorder import Reads, Recorder
from stacklint.worker.guard import exemption, overlay
from stacklint.worker.tracing import frames
from stacklint.worker.tracing.patching import intercept


class Dependencies:
    def __init__(self, job: Job) -> None:
        """Make it after the guard is armed, so that it sees paths as the target gives them."""
        self._file = Path(job.scratch, READS_FILE)
        self._first_start = Reads()
        if job.with_examples:  # How the first start ended is why there is a second.
            self._first_start = Reads(**json.loads(self._file.read_bytes()))
            self._file.unlink()
        self.recorder = Recorder(frames.is_user_frame)
        for scratch in (Path(job.scratch), Path(job.scratch).resolve()):
            self.recorder.ignore(scratch.parent)
        # A file that is appended to, or opened as a database, is looked at by the overlay alone.
        intercept(overlay, "_mode", self._look_up)

    @classmethod
    def if_asked_for(cls, job: Job) -> "Dependencies | None":
        is_recordable = not job.allow and (not job.with_examples or Path(job.scratch, READS_FILE).exists())
        return cls(job) if job.records_reads and is_recordable else None

    def publish(self) -> None:
        with exemption.real_files():
            first, own = self._first_start, self.recorder.reads()
        reads = Reads(own.seen | first.seen, [*first.loaded, *own.loaded], first.chance or own.chance)
        self._file.write_text(json.dumps(vars(reads)))

    def _look_up(self, original: Callable[..., int], path: Any, /) -> int:
        self.recorder.look_up(path)
        return original(path)
