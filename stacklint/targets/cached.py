"""Running only the jobs whose last snapshot no longer holds."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from stacklint.cache.store import Store
from stacklint.inputs import READS_FILE
from stacklint.inputs.log import Reads
from stacklint.inputs.stamps import UNSETTLED, Stamps
from stacklint.inputs.unwatched import MAX_KEYS, project_keys
from stacklint.job import DONE_FILE, Job
from stacklint.snapshot import Snapshot
from stacklint.targets.answers import decoded, project_folders
from stacklint.targets.workers import Workers


class CachedWorkers:
    def __init__(self, workers: Workers, store: Store, stamps: Stamps) -> None:
        self._workers, self._store, self._stamps = workers, store, stamps
        self.depends_on: dict[str, str] = {}
        """The inputs of all the jobs so far, with their stamps."""
        self.is_repeatable = True
        """Each of those has a snapshot that may be kept."""
        self.chances: dict[str, str] = {}
        """By target, the line that keeps it out of the cache."""

    def run(self, python: str, jobs: Sequence[Job], parallel: int | None = None) -> Iterator[Snapshot]:
        jobs = [replace(job, is_cached=True) for job in jobs]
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
        reads, done = Reads.from_file(Path(job.scratch, READS_FILE)), Path(job.scratch, DONE_FILE)
        is_whole = reads.is_finished and done.exists() and not (job.allow or snapshot.failure)
        if is_whole and reads.chance:
            self.chances[job.target] = reads.chance
        unseen = project_keys(project_folders(job)) if is_whole and reads.is_unwatched and not reads.chance else []
        if not is_whole or reads.chance or len(unseen) > MAX_KEYS:
            self.is_repeatable = False
            return
        depends_on = self._stamps.of([python, *reads.loaded, *unseen]) | reads.seen
        self.depend_on(depends_on)
        self._store.put(_question(python, job), done.read_text("utf-8"), depends_on)


def _question(python: str, job: Job) -> object:
    return python, asdict(replace(job, scratch=""))
