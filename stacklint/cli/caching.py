"""`check --cache`, when the whole answer is not at hand: reuse what targets are, and keep this answer."""

from collections.abc import Iterator
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from types import FrameType

from stacklint.cache.store import Store
from stacklint.cli import Launch
from stacklint.cli.answering import Answer
from stacklint.inputs.recorder import Recorder
from stacklint.inputs.stamps import Stamps
from stacklint.inputs.watchers import watch_variables
from stacklint.lint.rulebook.registry import FOLDER_PACKAGE
from stacklint.paths import shown
from stacklint.settings import ENTRY_POINT_GROUP, Project, load_project
from stacklint.targets.cached import CachedWorkers
from stacklint.targets.workers import Workers


class Caching:
    def __init__(self, project: Project, workers: Workers, launch: Launch | None) -> None:
        """Only with a `launch` is the whole answer kept, since recording patches this process for good."""
        self._store, self._launch = Store.made_in(project.folder), launch
        self._stamps = Stamps(launch.started if launch else None)
        self.workers = CachedWorkers(workers, self._store, self._stamps)
        self._recorder = None
        if launch:
            plugins = (entry.module.partition(".")[0] for entry in metadata.entry_points(group=ENTRY_POINT_GROUP))
            self._rule_modules = (FOLDER_PACKAGE, *plugins)
            self._recorder = Recorder(self._is_own_rule)
            watch_variables(self._recorder.read_variable)
            self._recorder.ignore(workers.scratch)
            self._recorder.ignore(self._store.folder)
            if load_project(Path.cwd()) != project:  # Again, so that it is on record.
                self._recorder = None

    def notes(self) -> Iterator[str]:
        for target, line in self.workers.chances.items():
            path, _, number = line.rpartition(":")
            yield f"{target} is not cached: {shown(path)}:{number} draws on a clock, chance or another process"

    def keep(self, answer: Answer) -> None:
        recorder, workers = self._recorder, self.workers
        if (
            recorder
            and self._launch
            and workers.is_repeatable
            and not ((reads := recorder.finish()).chance or reads.is_unwatched)
        ):
            workers.depend_on(reads.seen | self._stamps.of(reads.loaded))
            self._store.put(self._launch.arguments, asdict(answer), workers.depends_on)

    def _is_own_rule(self, frame: FrameType) -> bool:
        return str(frame.f_globals.get("__name__")).startswith(self._rule_modules)
