"""Decides when the user's process is captured: each new agent as it is built, put in a graph and first run.

No capture is left for the end, which may be a signal or `os._exit`. Nothing here may raise into the user's code.
"""

import atexit
import contextlib
import contextvars
import json
import os
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from dataclasses import replace
from os import getpid, listdir, mkdir  # Bound now, since a test may replace them.
from pathlib import Path
from types import ModuleType
from typing import Any

from stacklint.job import Job, can_fork
from stacklint.recording import CAPTURES_FOLDER, JOB_FILE, TROUBLE_FILE, Stage
from stacklint.snapshot import Problem
from stacklint.snapshot.catalogue import CONSTRUCTORS
from stacklint.worker import spy
from stacklint.worker.library.classes import is_a
from stacklint.worker.record import keeping
from stacklint.worker.record.fingerprints import digest, fingerprint
from stacklint.worker.record.moment import Moment
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.patching import intercept_in
from stacklint.worker.runtime.state import Stop, current
from stacklint.worker.spy import creations
from stacklint.worker.spy import profiles as spy_profiles

MAX_VARIANTS = 25
"""Different agents from one call."""
MAX_CREATIONS = 1000
"""Of the tools, models and middleware that one line makes, the places of this many are remembered."""
_CAN_FORK_AT_EXIT = not (3, 12) <= sys.version_info < (3, 12, 3)

Modules = dict[str, ModuleType]
_is_building = contextvars.ContextVar("is_building", default=False)


def start(folder: str, swap_package: Callable[[Modules], Modules]) -> "RunRecorder":
    recorder = RunRecorder(Path(folder), swap_package)
    creations.install(MAX_CREATIONS)
    spy.install()
    spy_profiles.install()
    # These go around the spy's own patches, which report a missing name.
    for module, name, replacement in (
        *((module, name, recorder.build) for name, module in CONSTRUCTORS.items()),
        ("deepagents.middleware.subagents", "SubAgentMiddleware.__init__", recorder.build),
        ("langgraph.graph.state", "StateGraph.compile", recorder.compile),
        ("langgraph.pregel.main", "Pregel.stream", recorder.run),
        ("langgraph.pregel.main", "Pregel.astream", recorder.run),
        (spy_profiles.HARNESS, "register_harness_profile", recorder.register),
        (spy_profiles.PROVIDER, "register_provider_profile", recorder.register),
    ):
        intercept_in(module, name, replacement, optional=True)
    atexit.register(recorder.exit)
    return recorder


class RunRecorder:
    def __init__(self, folder: Path, swap_package: Callable[[Modules], Modules]) -> None:
        self.modules: Modules = {}
        """Ours. They are in `sys.modules` only during a capture."""
        self._folder, self._swap_package = folder, swap_package
        self._job = Job.from_dict(json.loads((folder / JOB_FILE).read_bytes()))
        self._claimed: set[str] = set()
        self._has_built = False
        self._describing = threading.RLock()
        self._forks = None
        if can_fork():
            from stacklint.worker.record.forking import Forks

            self._forks = Forks(lambda: swap_package(self.modules))

    def after_fork(self) -> None:
        keeping.after_fork()
        spy_profiles.after_fork()
        if self._forks:
            self._forks.after_fork()

    def build(self, original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if _is_ours() or _is_building.get():
            return original(*args, **kwargs)
        token = _is_building.set(True)
        try:
            graph = original(*args, **kwargs)
        except Exception as error:
            self._built(error)
            raise
        finally:
            _is_building.reset(token)
        self._built(None)
        return graph

    def compile(self, original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        graph = original(*args, **kwargs)
        if not _is_ours():
            with self._sparing_the_command():
                keeping.keep(graph)
                if not _is_building.get() and (graph.checkpointer or graph.store is not None):
                    self._capture_each("hosted", keeping.agents_in([graph]))
        return graph

    def run(self, original: Callable[..., Any], graph: Any, /, *args: Any, **kwargs: Any) -> Any:
        with self._sparing_the_command():
            if not _is_ours() and (kept := keeping.kept_by(graph)) and not kept.has_run:
                kept.has_run = True
                run = Stop.of_run(graph, args, kwargs, is_async=original.__name__ == "astream")
                self._capture_each("run", keeping.agents_in([graph]), run)
        return original(graph, *args, **kwargs)

    def register(self, original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        before = len(spy_profiles.registrations)
        try:
            return original(*args, **kwargs)
        finally:
            if not _is_ours() and not _is_building.get():
                with self._sparing_the_command():
                    keeping.drop_repeated_profiles()
                    if self._has_built and len(spy_profiles.registrations) > before:
                        self._capture(f"{getpid()}.{before}.registered", Moment("built"))

    def exit(self) -> None:
        """A module's own agent was captured before the rest of that module had run."""
        if not self._has_built or _is_ours() or (self._forks and not _CAN_FORK_AT_EXIT):
            return
        with self._sparing_the_command():
            namespaces = [getattr(module, "__dict__", {}) for module in list(sys.modules.values())]
            own = [names for names in namespaces if frames.is_user_file(str(names.get("__file__") or ""))]
            graphs = [value for names in own for value in list(names.values()) if is_a(value, "Pregel")]
            calls = self._not_yet_run(keeping.agents_in(graphs))
            self._capture(f"{getpid()}.exit", Moment("exit", calls))

    def _built(self, error: Exception | None) -> None:
        with self._sparing_the_command():
            for call in keeping.take_calls():
                self._has_built = True
                build = call.build if isinstance(call, spy.DeepCall) else call
                graph = getattr(build, "graph", None)
                key = fingerprint(call) if graph is not None else f"{fingerprint(call)}{digest(type(error))}"
                if self._is_one_too_many(key):
                    self._capture(f"{key.partition('.')[0]}-more", Moment("built", gaps=(_too_many(call),)))
                    continue
                if graph is not None:
                    keeping.keep(graph).fingerprint = key
                self._capture(f"{key}.built", Moment("built", {call: key}, error if graph is None else None))

    def _is_one_too_many(self, key: str) -> bool:
        if f"{key}.built" in self._claimed:
            return False
        site = key.partition(".")[0]
        names = [name for name in self._captures() if name.startswith(f"{site}.") and name.endswith(".built")]
        return len(names) >= MAX_VARIANTS and f"{key}.built" not in names

    def _capture_each(self, stage: Stage, agents: list[keeping.Kept], run: Stop | None = None) -> None:
        for call, key in self._not_yet_run(agents).items():
            self._capture(f"{key}.{stage}", Moment(stage, {call: key}, run=run))

    def _not_yet_run(self, agents: list[keeping.Kept]) -> dict[spy.ConstructorCall, str]:
        """Nothing improves on the capture of a run."""
        return {kept.call: kept.fingerprint for kept in agents if f"{kept.fingerprint}.run" not in self._claimed}

    def _captures(self) -> list[str]:
        return listdir(self._folder / CAPTURES_FOLDER)  # noqa: PTH208

    def _capture(self, name: str, moment: Moment) -> None:
        """Once for each name, among all the processes of the command."""
        if name in self._claimed:
            return
        self._claimed.add(name)
        job = replace(self._job, scratch=os.path.join(self._folder, CAPTURES_FOLDER, name))  # noqa: PTH118
        try:
            mkdir(job.scratch)  # noqa: PTH102
        except FileExistsError:
            return
        if self._forks:
            self._forks.capture(job, moment)
        else:
            contextvars.copy_context().run(self._describe_here, job, moment)

    def _describe_here(self, job: Job, moment: Moment) -> None:
        assert not job.probe
        with self._describing:
            theirs = self._swap_package(self.modules)
            try:
                from stacklint.worker.record.capturing import capture

                capture(job, moment, lambda: None)
            finally:
                self.modules = self._swap_package(theirs)

    @contextlib.contextmanager
    def _sparing_the_command(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            with contextlib.suppress(Exception), (self._folder / TROUBLE_FILE).open("a") as file:
                print(f"{type(error).__name__} in {traceback.extract_tb(error.__traceback__)[-1].name}", file=file)


def _is_ours() -> bool:
    """In a fork, all that happens is the probe's doing, in whatever thread."""
    return spy.probing.get() or current.pid != 0


def _too_many(call: spy.ConstructorCall) -> Problem:
    message = f"this call built more than {MAX_VARIANTS} different agents, and the later ones were not inspected"
    return Problem(message, "run a part of the command at a time", call.place, "variants")
