"""Inspecting targets again whenever something that they read has changed.

Each run reports the files that it read, as they were when it read them, and those are polled. So a save during a
run, a file outside the project and a folder on a network drive are all noticed.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from stacklint.errors import StacklintError
from stacklint.settings import Project, load_project
from stacklint.snapshot import Snapshot
from stacklint.syntax.signatures import signature
from stacklint.targets.discovery import Target
from stacklint.targets.inspection import find_targets, run_targets, without_repeats
from stacklint.targets.options import LoadOptions
from stacklint.targets.walk import project_files
from stacklint.targets.workers import Workers

POLL_SECONDS = 0.02
SURVEY_SECONDS = 1.0
"""How often to look for new targets and settings, which costs more than a poll."""


@dataclass(frozen=True)
class Round:
    project: Project
    snapshots: list[Snapshot]


@dataclass(frozen=True)
class _Result:
    snapshot: Snapshot
    inputs: dict[str, str]


def watch_targets(arguments: Sequence[str], options: LoadOptions) -> Iterator[Round | StacklintError]:
    """One round at once, and another after each change. Broken settings are a round of their own."""
    results: dict[str, _Result] = {}
    configuration: dict[Path, str] = {}
    with Workers(stay_warm=True) as workers:
        while True:
            survey = _survey(arguments)
            if (latest := {file: seen for file, seen in survey.items() if file.suffix != ".py"}) != configuration:
                configuration, results = latest, {}
            try:
                project = load_project(Path.cwd())
                targets = find_targets(arguments, project)
                results = _refreshed(results, targets, project, options, workers)
            except StacklintError as error:
                results = {}
                yield error
            else:
                yield Round(
                    project, list(without_repeats(targets, (results[target.label].snapshot for target in targets)))
                )
            _wait_for_change(results, arguments, survey)


def _refreshed(
    results: dict[str, _Result], targets: list[Target], project: Project, options: LoadOptions, workers: Workers
) -> dict[str, _Result]:
    current = {target.label: results[target.label] for target in targets if target.label in results}
    stale = [
        target
        for target in targets
        if target.label not in current
        or _has_changed(current[target.label].inputs)
        or current[target.label].snapshot.failure
    ]
    # A run that died reports no inputs, so the target's own file is always among them.
    own_files = [{str(target.location): signature(str(target.location))} for target in stale]
    for target, own, snapshot in zip(stale, own_files, run_targets(stale, project, options, workers), strict=True):
        earlier = {path: signature(path) for path in current[target.label].inputs} if target.label in current else {}
        current[target.label] = _Result(snapshot, (snapshot.inputs or earlier) | own)
    return current


def _wait_for_change(results: dict[str, _Result], arguments: Sequence[str], survey: dict[Path, str]) -> None:
    inputs = {(path, seen) for result in results.values() for path, seen in result.inputs.items()}
    surveyed = time.monotonic()
    while all(signature(path) == seen for path, seen in inputs):
        time.sleep(POLL_SECONDS)
        if time.monotonic() - surveyed > SURVEY_SECONDS:
            if _survey(arguments) != survey:
                return
            surveyed = time.monotonic()


def _has_changed(inputs: dict[str, str]) -> bool:
    return any(signature(path) != seen for path, seen in inputs.items())


def _survey(arguments: Sequence[str]) -> dict[Path, str]:
    """The files that decide which targets there are, and how they are loaded."""
    here = Path.cwd()
    files = [folder / name for folder in (here, *here.parents) for name in ("pyproject.toml", "langgraph.json")]
    for path in map(Path, arguments or ["."]):
        files += project_files(path.absolute()) if path.is_dir() else [path] if path.suffix == ".json" else []
    return {file: signature(str(file)) for file in files}
