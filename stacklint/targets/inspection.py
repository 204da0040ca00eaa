"""From targets to snapshots."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from stacklint.inputs.stamps import stamp
from stacklint.job import Job
from stacklint.settings import Project, file_patterns
from stacklint.snapshot import Problem, Snapshot
from stacklint.targets.coverage import Coverage
from stacklint.targets.discovery import Exclusion, Target, discover
from stacklint.targets.interpreter import choose_python
from stacklint.targets.jobs import plan_job, settings_key, settings_of
from stacklint.targets.options import LoadOptions
from stacklint.targets.scenarios import check_scenario, joined, runs_of
from stacklint.targets.servers import LOCK_FILE, Recordings
from stacklint.targets.workers import Runner, Workers

Progress = Callable[[int, int], None]
"""Told how many targets are done, and how many there are."""


def find_targets(arguments: Sequence[str], project: Project) -> list[Target]:
    """With no argument: the configured targets, else the current folder."""
    if not arguments and project.settings.targets:
        return discover(project.settings.targets, project.folder, _exclusion(project))
    return discover(arguments or ["."], Path.cwd(), _exclusion(project))


def _exclusion(project: Project) -> Exclusion:
    folder, patterns = project.folder.resolve(), file_patterns("exclude", project.settings.exclude)
    return lambda file: file.is_relative_to(folder) and patterns.match_file(file.relative_to(folder))


def inspect_targets(
    arguments: Sequence[str],
    project: Project,
    options: LoadOptions,
    progress: Progress | None = None,
    workers: Runner | None = None,
) -> Iterator[Snapshot]:
    targets = find_targets(arguments, project)
    with contextlib.nullcontext(workers) if workers else Workers() as runner:
        yield from without_repeats(targets, run_targets(targets, project, options, runner), progress)


def run_targets(
    targets: Sequence[Target], project: Project, options: LoadOptions, workers: Runner
) -> Iterator[Snapshot]:
    """One snapshot for each target, in order. One that fails never hides the others."""
    check_scenario(options.scenario, project)
    runs = [runs_of(settings_of(target, project), project, options) for target in targets]
    lock = options.lock or project.folder / LOCK_FILE
    recordings, lock_read = Recordings(lock), {str(lock): stamp(str(lock))}
    pythons = [None if target.error else python_for(target, project, options) for target in targets]
    batches: dict[str, list[Job]] = {}
    for target, python, own in zip(targets, pythons, runs, strict=True):
        if python:
            job, key = plan_job(target, project, options), settings_key(target, project)
            batches.setdefault(python, []).extend(
                run.job(job, options, recordings.for_run(key, run.scenario)) for run in own
            )
    running: dict[str, Iterator[Snapshot]] = {}
    for target, python, own in zip(targets, pythons, runs, strict=True):
        if python is None:
            yield Snapshot(target.label, failure=Problem(target.error or ""))
            continue
        if python not in running:
            running[python] = workers.run(python, batches[python], options.jobs)
        accepted = tuple(name for layer in settings_of(target, project) for name in layer.accept_gaps)
        key = settings_key(target, project)
        answers = [replace(next(running[python]), accepted_gaps=accepted, settings_key=key) for _ in own]
        whole = joined(own, answers, project)
        uses_servers = any(answer.servers or answer.tools_unknown for answer in answers)
        yield replace(whole, inputs=whole.inputs | lock_read) if uses_servers else whole


def without_repeats(
    targets: Sequence[Target], snapshots: Iterator[Snapshot], progress: Progress | None = None
) -> Iterator[Snapshot]:
    coverage = Coverage()
    for done, target in enumerate(targets):
        if progress:
            progress(done, len(targets))
        yield from coverage.add(target, next(snapshots))
    if progress:
        progress(len(targets), len(targets))
    yield from coverage.rest()


def python_for(target: Target, project: Project, options: LoadOptions) -> str:
    near = target.location.parent if isinstance(target.location, Path) else Path.cwd()
    if options.python:
        return choose_python(options.python, near, Path.cwd())
    return choose_python(project.settings.python, near, project.folder)


def inspect_one(target: Target, project: Project, options: LoadOptions, adjust: Callable[[Job], Job]) -> Snapshot:
    """Run one target with a job that differs from the usual one. An empty location stands for no file at all."""
    if target.error:
        return Snapshot(target.label, failure=Problem(target.error))
    with Workers() as workers:
        return next(workers.run(python_for(target, project, options), [adjust(plan_job(target, project, options))]))
