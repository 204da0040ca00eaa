"""The thread that runs the targets. It alone uses the working folder, which it sets for each project."""

import contextlib
import threading
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from stacklint.editor.costs import Cost, costs_in
from stacklint.editor.results import Results, refusal, results_of
from stacklint.editor.roots import Root, root_of
from stacklint.editor.trust import Trust, TrustedWorkers
from stacklint.errors import StacklintError
from stacklint.lint.project import Relinter, scope_of
from stacklint.settings import Project, load_project
from stacklint.snapshot import Snapshot
from stacklint.targets.options import LoadOptions
from stacklint.targets.watching import Watcher
from stacklint.targets.workers import Workers

STOP_SECONDS = 0.5
"""A cancelled job ends at once, but the first import of the libraries does not."""


class Listener(Protocol):
    """What the checker tells its results to. Each method is called from the checker's thread."""

    def checked(self, root: Root, results: Results) -> None: ...

    def answered(self, request: "CheckRequest") -> None: ...

    def warned(self, message: str) -> None: ...


@dataclass(frozen=True)
class CheckRequest:
    workspaces: Sequence[Path] = ()
    open_files: Sequence[Path] = ()
    touched: frozenset[Path] = field(default_factory=frozenset)
    """The files that were opened or saved since the last answer."""
    is_save: bool = False


class Checker:
    def __init__(self, trust: Trust, options: LoadOptions, listener: Listener) -> None:
        self._trust, self._options, self._listener = trust, options, listener
        self._workers = TrustedWorkers(trust, python_is_chosen=bool(options.python))
        self._checks: dict[Root, _ProjectCheck] = {}
        self._request = CheckRequest()
        self._lock = threading.RLock()  # A signal's handler may call `stop` inside `ask`.
        self._asked = threading.Event()
        self._is_stopping = False
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def ask(self, request: CheckRequest, saved: Path | None = None) -> None:
        """The request replaces the last one, and a save that may matter to the run in progress ends that run."""
        with self._lock:
            self._request = request
            watchers = [check.watcher for check in list(self._checks.values())]
            if saved and (saved.suffix == ".py" or any(watcher.reads(saved) for watcher in watchers)):
                self._workers.cancel()
            self._asked.set()

    def stop(self) -> None:
        with self._workers:
            with self._lock:
                self._is_stopping = True
                self._workers.cancel()
                self._asked.set()
            self._thread.join(STOP_SECONDS)

    def _work(self) -> None:
        while True:
            self._asked.wait(min((check.watcher.pause for check in self._checks.values()), default=None))
            with self._lock:
                if self._is_stopping:
                    return
                request, is_new = self._request, self._asked.is_set()
                if is_new:
                    self._asked.clear()
                    self._workers.resume()
            if is_new:
                self._follow(request)
            for check in self._checks.values():
                check.step(request if is_new else None)
            if is_new and not self._workers.is_cancelled:
                self._listener.answered(request)

    def _follow(self, request: CheckRequest) -> None:
        """A project stays checked after its files are closed, for as long as it is in the workspace."""
        earlier = [check.anchor for check in self._checks.values()]
        kept = [file for file in earlier if any(map(file.is_relative_to, request.workspaces))]
        files = (*kept, *request.open_files, *request.touched)
        roots = {root: file for file in files if (root := root_of(file, request.workspaces, self._trust))}
        for root in self._checks.keys() - roots.keys():
            self._listener.checked(root, Results())
        self._checks = {
            root: self._checks.get(root)
            or _ProjectCheck(root, file, self._trust, self._options, self._workers, self._listener)
            for root, file in roots.items()
        }


class _ProjectCheck:
    def __init__(
        self, root: Root, anchor: Path, trust: Trust, options: LoadOptions, workers: Workers, listener: Listener
    ) -> None:
        self._root, self._trust, self._workers, self._listener = root, trust, workers, listener
        self.anchor = anchor
        """The file for whose sake it is checked."""
        self.watcher = Watcher(root.arguments, options, workers, self._load, lambda _, project: root.targets(project))
        self._settings = anchor
        """Where to show a problem that has no file of its own."""
        self._relinter = Relinter()
        self._costs: dict[str, tuple[Snapshot, list[Cost]]] = {}
        self._is_broken = False

    def step(self, request: CheckRequest | None) -> None:
        if self._is_broken and not request:
            return
        self._is_broken = not self._root.folder.is_dir()
        if self._is_broken:
            self._listener.checked(self._root, Results())
            return
        try:
            with contextlib.chdir(self._root.folder):
                if request or self.watcher.poll():
                    self._check(request or CheckRequest(is_save=True))
        except StacklintError as error:
            self._refuse(f"stacklint checked nothing: {error}")
        except Exception as error:
            traceback.print_exc()
            self._is_broken = True  # Until the next save, or it would fail on every poll.
            self._refuse(f"stacklint failed, and checked nothing: {type(error).__name__}: {error}. Please report this.")

    def _refuse(self, message: str) -> None:
        self._listener.checked(self._root, refusal(message, self._settings))
        self._listener.warned(message)

    def _load(self) -> Project:
        files = (folder / "pyproject.toml" for folder in (self._root.folder, *self._root.folder.parents))
        self._settings = next((file for file in files if file.is_file()), self.anchor)
        return load_project(self._root.folder).adjusted(self._narrowed)

    def _narrowed(self, project: Project) -> Project:
        project, losses = self._trust.narrowed(project)
        for loss in losses:
            self._listener.warned(loss)
        return project

    def _check(self, request: CheckRequest) -> None:
        """What the user is looking at comes first, and is shown before the rest is run."""
        watcher = self.watcher
        watcher.prepare(sorted(request.touched))
        outdated, failed = watcher.outdated(), watcher.failed() if request.is_save else []
        urgent = [each for each in outdated if watcher.has_result(each) or each.location in request.open_files]
        rest = [target for target in outdated if target not in urgent]
        for batch in [batch for batch in (urgent, rest, failed) if batch] or [[]]:
            watcher.run(batch)
            if self._workers.is_cancelled:
                return
            self._show(is_whole=batch is not urgent or not rest)

    def _show(self, *, is_whole: bool) -> None:
        latest = self.watcher.round()
        if not latest.snapshots:
            return self._listener.checked(self._root, Results())
        scope = scope_of(self._root.arguments, latest.project) if is_whole else []
        report = self._relinter.lint(latest.snapshots, latest.project, scope)
        self._costs = {snapshot.target: (snapshot, self._costs_in(snapshot)) for snapshot in latest.snapshots}
        costs = (cost for _, found in self._costs.values() for cost in found)
        return self._listener.checked(self._root, results_of(report, latest.snapshots, costs, self._settings))

    def _costs_in(self, snapshot: Snapshot) -> list[Cost]:
        earlier, costs = self._costs.get(snapshot.target, (None, []))
        return costs if earlier == snapshot else list(costs_in(snapshot))
