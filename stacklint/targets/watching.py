"""Inspecting targets again whenever something that they read has changed.

Each run reports the files that it read, as they were when it read them, and those are polled. So a save during a
run, a file outside the project and a folder on a network drive are all noticed.
"""

import ast
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from stacklint.errors import StacklintError
from stacklint.inputs.stamps import UNSETTLED, listing_of, stamp
from stacklint.settings import SETTINGS_FILE, Project, load_project
from stacklint.snapshot import Snapshot, Source
from stacklint.syntax.builders import FunctionNode, called_name
from stacklint.syntax.files import UnreadableSource, read_source
from stacklint.targets.discovery import Target
from stacklint.targets.inspection import TargetFinder, run_targets, targets_to_check, without_repeats
from stacklint.targets.langgraph_config import FILE_NAME
from stacklint.targets.options import LoadOptions
from stacklint.targets.polling import FolderStamps, PolledStamps
from stacklint.targets.workers import Workers

POLL_SECONDS = 0.02
POLL_SHARE = 0.007
"""The share of one core that polling may use. The more files the targets read, the less often they are polled."""
MAX_POLL_SECONDS = 0.5
QUICK_DISCOVERY_SECONDS = 0.02
"""Where finding the targets takes longer, a save is answered first."""


@dataclass(frozen=True)
class Round:
    project: Project
    snapshots: list[Snapshot]


@dataclass(frozen=True)
class _Result:
    snapshot: Snapshot
    inputs: dict[str, str]


def watch_targets(
    arguments: Sequence[str],
    options: LoadOptions,
    adjust: Callable[[Project], Project] = lambda project: project,
    output: Path | None = None,
) -> Iterator[Round | StacklintError]:
    """One round at once, and another after each change. Broken settings are a round of their own."""
    with Workers(stay_warm=True) as workers:
        watcher = Watcher(arguments, options, workers, lambda: adjust(load_project(Path.cwd())))
        watcher.outputs = _outputs(output)
        while True:
            try:
                watcher.prepare()
                watcher.run([*watcher.outdated(), *watcher.failed()])
            except StacklintError as error:
                yield error
            else:
                yield watcher.round()
            while not watcher.poll():
                time.sleep(watcher.pause)


def _outputs(output: Path | None) -> set[str]:
    """The report's file, and any to which a shell has sent our streams."""
    streams = (Path(f"/dev/fd/{number}") for number in (1, 2))
    return {str(file.resolve()) for file in (*streams, *filter(None, [output]))}


class Watcher:
    """The latest result of each target. The working folder must be the same whenever it is used."""

    def __init__(
        self,
        arguments: Sequence[str],
        options: LoadOptions,
        workers: Workers,
        load: Callable[[], Project],
        find: TargetFinder = targets_to_check,
    ) -> None:
        self._arguments, self._options, self._workers, self._load, self._find = arguments, options, workers, load, find
        self._stamps = PolledStamps()
        self._project: Project | None = None
        self._folders = FolderStamps([])
        self._discovery_seconds = 0.0
        self._targets: list[Target] = []
        self._results: dict[str, _Result] = {}
        self._settings: dict[str, str] = {}
        """A change to one of these outdates every result."""
        self._judging: dict[str, str] = {}
        self._watched: set[tuple[str, str]] = set()
        self.outputs: Collection[str] = ()
        """The keys of what each round writes, which must start no other."""
        self.pause = POLL_SECONDS
        """How long to wait for the next `poll`."""

    def prepare(self, touched: Sequence[Path] = ()) -> None:
        """Bring the settings and the list of targets up to date. `touched` are files that may be new targets."""
        try:
            if self._project is None or self._stamps.differ(self._settings.items()):
                self._project, self._targets, self._results = None, [], {}
                folders = (Path.cwd(), *Path.cwd().parents)
                files = [str(folder / name) for folder in folders for name in (SETTINGS_FILE, FILE_NAME)]
                self._settings = {file: stamp(file) for file in files}
                self._project = self._load()
                self._discover()
            elif self._discovery_seconds < QUICK_DISCOVERY_SECONDS or self._may_be_new(touched):
                self._discover()
            else:
                self._accept_plain_edits()
        except StacklintError:
            self._folders = FolderStamps([Path.cwd()])  # The settings may name a file that is yet to be made.
            raise
        finally:
            self._judging = FolderStamps(self._baseline_and_rules()).seen
            self._watch()

    def outdated(self) -> list[Target]:
        return [target for target in self._targets if not self._is_current(target)]

    def failed(self) -> list[Target]:
        """What they lack, such as a package, may have arrived without a trace in what they read."""
        current = filter(self._is_current, self._targets)
        return [target for target in current if self._results[target.label].snapshot.failure]

    def has_result(self, target: Target) -> bool:
        return target.label in self._results

    def run(self, targets: Sequence[Target]) -> None:
        """After `Workers.cancel`, the targets that were not done stay as they were."""
        assert self._project
        targets = [target for target in self._targets if target in targets]
        # A run that died reports no inputs, so the target's own file is always among them.
        own_files = [{str(target.location): stamp(str(target.location))} for target in targets]
        before = {key: self._stamps.of(key) for result in self._results.values() for key in result.inputs}
        snapshots = run_targets(targets, self._project, replace(self._options, is_watched=True), self._workers)
        try:
            for target, own, snapshot in zip(targets, own_files, snapshots, strict=True):
                if not self._workers.is_cancelled:
                    earlier = self._results[target.label].inputs if self.has_result(target) else {}
                    inputs = {
                        key: before.get(key, seen) if seen == UNSETTLED else seen
                        for key, seen in (snapshot.inputs or dict.fromkeys(earlier, UNSETTLED)).items()
                        if key not in self.outputs
                    }
                    self._results[target.label] = _Result(snapshot, inputs | own)
        except StacklintError:
            self._results = {}
            raise
        finally:
            self._watch()

    def round(self) -> Round:
        """The latest snapshots of the targets that have been run."""
        assert self._project
        targets = [target for target in self._targets if self.has_result(target)]
        snapshots = (self._results[target.label].snapshot for target in targets)
        return Round(self._project, list(without_repeats(targets, snapshots)))

    def reads(self, file: Path) -> bool:
        return any(path in (str(file), listing_of(str(file.parent))) for path, _ in self._watched)

    def poll(self) -> bool:
        """Whether it is time for a new round."""
        started = time.thread_time()
        if self._stamps.differ(self._watched):
            return True
        self.pause = min(max((time.thread_time() - started) / POLL_SHARE, POLL_SECONDS), MAX_POLL_SECONDS)
        if not self._folders.step():
            return False
        if self._project is None:
            return True
        before = self._targets
        self._discover()
        return self._targets != before or bool(self.outdated())

    def _discover(self) -> None:
        assert self._project
        started, configured = time.thread_time(), self._project.settings.targets
        base = self._project.folder if configured and not self._arguments else Path.cwd()
        paths = [(base / each).resolve() for each in self._arguments or configured or ["."]]
        self._folders = FolderStamps(paths)
        configs = {path: seen for path, seen in self._folders.seen.items() if path.endswith((".json", SETTINGS_FILE))}
        if any(self._settings.get(path) != seen for path, seen in configs.items()):
            self._results = {}
        self._settings = _settings_above(paths) | configs | self._settings
        before = {target.label: target for target in self._targets}
        self._targets = self._find(self._arguments, self._project)
        files = (target.location for target in self._targets if isinstance(target.location, Path))
        self._settings = _settings_above(files) | self._settings
        labels = {target.label for target in self._targets if target == before.get(target.label)}
        self._results = {label: result for label, result in self._results.items() if label in labels}
        self._discovery_seconds = time.thread_time() - started

    def _may_be_new(self, touched: Sequence[Path]) -> bool:
        sources = self._sources()
        unloaded = [file for file in touched if file.suffix in (".py", ".ipynb") and str(file) not in sources]
        keys = (key for file in unloaded for key in (str(file), *map(listing_of, map(str, file.parents))))
        return any(map(self._folders.has_changed, keys))

    def _accept_plain_edits(self) -> None:
        """An edit that leaves a file's outline as it was cannot add or remove a target."""
        for path, source in self._sources().items():
            if self._folders.has_changed(path):
                try:
                    if _outline(read_source(path)) == _outline(source):
                        self._folders.accept(path)
                except UnreadableSource:
                    return self._discover()
        return None

    def _sources(self) -> dict[str, Source]:
        return {path: source for result in self._results.values() for path, source in result.snapshot.sources.items()}

    def _baseline_and_rules(self) -> list[Path]:
        """The files that change the findings, and no snapshot."""
        if self._project is None:
            return []
        projects = (self._project, *self._project.others)
        return [
            each.folder / path
            for each in projects
            for path in (each.settings.baseline, *each.settings.rule_paths)
            if path
        ]

    def _is_current(self, target: Target) -> bool:
        return self.has_result(target) and not self._stamps.differ(self._results[target.label].inputs.items())

    def _watch(self) -> None:
        inputs = (entry for result in self._results.values() for entry in result.inputs.items())
        self._watched = {*self._settings.items(), *self._judging.items(), *inputs}


def _settings_above(paths: Iterable[Path]) -> dict[str, str]:
    """The stamps of the settings above the paths, also of missing files, since one may be made."""
    files = {str(folder / SETTINGS_FILE) for path in paths for folder in path.parents}
    return {file: stamp(file) for file in files}


def _outline(source: Source) -> list[str]:
    """What it imports, defines and calls."""
    imports = [ast.unparse(node) for node in source.nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    defined = [node.name for node in source.nodes if isinstance(node, FunctionNode | ast.ClassDef)]
    return [*imports, *defined, *(called_name(node) for node in source.nodes if isinstance(node, ast.Call))]
