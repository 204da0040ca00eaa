"""Running only the jobs whose last snapshot no longer holds."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import msgspec

from stacklint.cache.store import Store
from stacklint.job import DONE_FILE, Job
from stacklint.reads import READS_FILE
from stacklint.reads.recorder import Reads
from stacklint.reads.stamps import UNSETTLED, Stamps
from stacklint.snapshot import Snapshot
from stacklint.targets.workers import Workers, decoded


class CachedWorkers:
    def __init__(self, workers: Workers, store: Store, stamps: Stamps) -> None:
        self._workers, self._store, self._stamps = workers, store, stamps
        self.depends_on: dict[str, str] = {}
        """Of all the jobs so far."""
        self.is_repeatable = True
        """Each of those has a snapshot that may be kept."""
        self.chances: dict[str, str] = {}
        """By target, the line that keeps it out of the cache."""

    def run(self, python: str, jobs: Sequence[Job], parallel: int | None = None) -> Iterator[Snapshot]:
        jobs = [replace(job, records_reads=True) for job in jobs]
        kept = [self._kept(python, job) for job in jobs]
        due = [job for job, text in zip(jobs, kept, strict=True) if text is None]
        fresh = self._workers.run(python, due, parallel, partial(self._keep, python)) if due else iter(())
        return (next(fresh) if text is None else decoded(text) for text in kept)

    def depend_on(self, stamps: dict[str, str]) -> None:
        for key, seen in stamps.items():
            if self.depends_on.setdefault(key, seen) != seen:
                self.depends_on[key] = UNSETTLED

    def _kept(self, python: str, job: Job) -> str | None:
        if not (found := self._store.get(_question(python, job), self._stamps)):
            return None
        self.depend_on(found[1])
        return str(found[0])

    def _keep(self, python: str, job: Job, snapshot: Snapshot) -> None:
        try:
            reads = msgspec.convert(json.loads(Path(job.scratch, READS_FILE).read_bytes()), Reads)
            text = Path(job.scratch, DONE_FILE).read_text("utf-8")
        except (OSError, ValueError):
            reads = None
        if reads and reads.chance and not snapshot.failure:
            self.chances[job.target] = reads.chance
        if reads is None or reads.chance or snapshot.failure:
            self.is_repeatable = False
            return
        depends_on = reads.seen | self._stamps.of([python, *reads.loaded])
        self.depend_on(depends_on)
        self._store.put(_question(python, job), text, depends_on)


def _question(python: str, job: Job) -> object:
    return python, asdict(replace(job, scratch=""))
