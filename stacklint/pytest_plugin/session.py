"""One set of warm workers for a pytest run, shared by the fixture and the target tests."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

import pytest

from stacklint.errors import StacklintError
from stacklint.lint.gaps import target_result
from stacklint.lint.project import lint_project
from stacklint.lint.results.report import Report
from stacklint.pytest_plugin.stack import AgentStack, choose_agent
from stacklint.settings import load_project
from stacklint.snapshot import Snapshot
from stacklint.snapshot.script import Script
from stacklint.targets.discovery import Target, discover
from stacklint.targets.inspection import run_targets, targets_to_check, without_repeats
from stacklint.targets.options import LoadOptions
from stacklint.targets.workers import Workers

_INSPECTOR = pytest.StashKey["Inspector"]()


def inspector_of(config: pytest.Config) -> "Inspector":
    if _INSPECTOR not in config.stash:
        exits = contextlib.ExitStack()
        config.add_cleanup(exits.close)
        workers = exits.enter_context(Workers(stay_warm=True))
        config.stash[_INSPECTOR] = Inspector(config.rootpath, config.invocation_params.dir, workers)
    return config.stash[_INSPECTOR]


class Inspector:
    def __init__(self, root: Path, start: Path, workers: Workers) -> None:
        self._root, self._start, self._workers = root, start, workers
        self._project = load_project(start)
        self._captured: dict[object, Snapshot] = {}

    @cached_property
    def targets(self) -> list[Target]:
        """The targets of a plain `stacklint check` in the folder where pytest was started."""
        with contextlib.chdir(self._start):
            return targets_to_check((), self._project)

    def check(self, target: Target) -> Report | None:
        """None if the target only defines agents that other targets build."""
        with contextlib.chdir(self._start):
            (alone,) = self._inspect([target], LoadOptions())
            needs_others = alone.unreached or alone.failure or alone.assumed or target.is_rest
            snapshot = self._in_company.get(target.label) if needs_others else alone
            return (
                lint_project([snapshot], self._project) if snapshot and (snapshot.roots or snapshot.failure) else None
            )

    def stack(
        self, target: str | os.PathLike[str], agent: str | None = None, *, env: Mapping[str, str] | None = None
    ) -> AgentStack:
        """A relative path starts at pytest's root folder. Each target is built once for each `env`."""
        __tracebackhide__ = True
        key = (os.fspath(target), frozenset((env or {}).items()))
        if key not in self._captured:
            self._captured[key] = self._capture(os.fspath(target), LoadOptions(env=dict(env or {})))
        snapshot = self._captured[key]

        def play(script: Script) -> Snapshot:
            return self._capture(os.fspath(target), LoadOptions(env=dict(env or {}), scripts=[script]))

        chosen = choose_agent(snapshot.agents if agent else snapshot.roots, agent)
        if chosen.is_made_up and (gaps := [gap for gap in target_result(snapshot).gaps if gap.fails_the_run]):
            raise StacklintError(f"`{chosen.name}` was not seen: {gaps[0]}")
        return AgentStack(chosen, snapshot, self._project, play)

    def _capture(self, argument: str, options: LoadOptions) -> Snapshot:
        __tracebackhide__ = True
        targets = discover([argument], self._root)
        if len(targets) > 1:
            raise StacklintError(f"{argument} holds several targets: {', '.join(each.label for each in targets)}")
        (snapshot,) = self._inspect(targets, options)
        if failure := snapshot.failure:
            raise StacklintError("; ".join(filter(None, (f"{argument}: {failure.message}", failure.help))))
        return snapshot

    @cached_property
    def _in_company(self) -> dict[str, Snapshot]:
        """Whether another target builds what a file leaves unbuilt shows only when all of them are run."""
        return {snapshot.target: snapshot for snapshot in self._inspect(self.targets, LoadOptions())}

    def _inspect(self, targets: Sequence[Target], options: LoadOptions) -> list[Snapshot]:
        return list(without_repeats(targets, run_targets(targets, self._project, options, self._workers)))
