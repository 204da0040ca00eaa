"""From targets to snapshots."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from stacklint.inputs.stamps import stamp
from stacklint.job import Job
from stacklint.settings import Project
from stacklint.snapshot import Problem, Snapshot
from stacklint.targets.callers import CallerSearch
from stacklint.targets.coverage import Coverage
from stacklint.targets.discovery import Target, discover
from stacklint.targets.interpreter import choose_python
from stacklint.targets.jobs import plan_job
from stacklint.targets.options import LoadOptions
from stacklint.targets.scenarios import check_scenario, joined, runs_of
from stacklint.targets.servers import LOCK_FILE, Recordings
from stacklint.targets.tables import (
    notes_on,
    project_of,
    settings_key,
    settings_of,
    with_idle_tables,
    with_named_agents,
)
from stacklint.targets.variants import Variants
from stacklint.targets.workers import Runner, Workers

Progress = Callable[[int, int], None]
"""A function that is told how many targets are done, and how many there are."""
TargetFinder = Callable[[Sequence[str], Project], list[Target]]


def find_targets(arguments: Sequence[str], project: Project) -> list[Target]:
    """The targets that the arguments stand for. With none: the configured targets, else the current folder."""
    if not arguments and project.settings.targets:
        found = discover(project.settings.targets, project.folder, project)
    else:
        found = discover(arguments or ["."], Path.cwd(), project)
    return list(with_named_agents(found, project))


def targets_to_check(arguments: Sequence[str], project: Project) -> list[Target]:
    """The targets of `find_targets`, and what there is to say of the tables that none of them takes."""
    if not arguments and project.settings.targets:
        whole = [project.folder]
    else:
        folders = [Path(each).resolve() for each in arguments or ["."]]
        # A search may miss what `targets` names.
        whole = [each for each in folders if not (project.settings.targets and project.folder.is_relative_to(each))]
    return with_idle_tables(find_targets(arguments, project), project, whole)


def inspect_targets(
    arguments: Sequence[str],
    project: Project,
    options: LoadOptions,
    progress: Progress | None = None,
    workers: Runner | None = None,
    find: TargetFinder = find_targets,
) -> Iterator[Snapshot]:
    targets = find(arguments, project)
    with contextlib.nullcontext(workers) if workers else Workers() as runner:
        yield from without_repeats(targets, run_targets(targets, project, options, runner), progress)


def run_targets(
    targets: Sequence[Target], project: Project, options: LoadOptions, workers: Runner
) -> Iterator[Snapshot]:
    """One snapshot for each target, in order. One that fails never hides the others."""
    projects = [project_of(target, project) for target in targets]
    check_scenario(options.scenario, [project, *projects])
    runs = [runs_of(settings_of(target, own), own, options) for target, own in zip(targets, projects, strict=True)]
    locks = {own.folder: _locks_of(own, project, options) for own in projects}
    lock_read = {str(lock): stamp(str(lock)) for own in locks.values() for lock in own}
    recordings = {lock: Recordings(Path(lock)) for lock in lock_read}
    pythons = [None if target.error else python_for(target, project, options) for target in targets]
    batches: dict[str, list[Job]] = {}
    for target, python, own, its_runs in zip(targets, pythons, projects, runs, strict=True):
        if python:
            job = plan_job(target, project, options)
            keys = {str(lock): settings_key(target, owner) for lock, owner in locks[own.folder].items()}
            for run in its_runs:
                lists = (recordings[lock].for_run(key, run.scenario) for lock, key in keys.items())
                servers = {server["key"]: server for listed in lists for server in listed}
                batches.setdefault(python, []).append(run.job(job, options, list(servers.values())))
    running: dict[str, Iterator[tuple[Job, Snapshot]]] = {}
    variants, search = Variants(), CallerSearch()
    for target, python, own, its_runs in zip(targets, pythons, projects, runs, strict=True):
        if python is None:
            yield Snapshot(target.label, failure=Problem(target.error or ""))
            continue
        if python not in running:
            running[python] = zip(batches[python], workers.run(python, batches[python], options.jobs), strict=True)
        accepted = tuple(name for layer in settings_of(target, own) for name in layer.accept_gaps)
        key, file = settings_key(target, own), "" if own is project else str(own.file)
        run_more = functools.partial(workers.run, python, parallel=options.jobs)
        answers = []
        for job, answer in itertools.islice(running[python], len(its_runs)):
            settled = replace(answer, accepted_gaps=accepted, settings_key=key, settings_file=file)
            answers.append(variants.added_to(search.with_callers(settled, job, own), job, run_more))
        whole = joined(its_runs, answers, own)
        whole = replace(whole, notes=(*whole.notes, *notes_on(target, project, options.allow)))
        uses_servers = any(answer.servers or answer.tools_unknown for answer in answers)
        yield replace(whole, inputs=whole.inputs | lock_read) if uses_servers else whole


def _locks_of(own: Project, run: Project, options: LoadOptions) -> dict[Path, Project]:
    """Each lock, with the project that its keys start at. The last counts most: `--lock-file`, else the nearest."""
    outer, nearest = {options.lock or run.folder / LOCK_FILE: run}, {} if own is run else {own.folder / LOCK_FILE: own}
    return outer | nearest if options.lock in (None, run.folder / LOCK_FILE) else nearest | outer


def without_repeats(
    targets: Sequence[Target], snapshots: Iterator[Snapshot], progress: Progress | None = None
) -> Iterator[Snapshot]:
    notes = tuple(note for target in targets for note in target.notes)
    for snapshot in _novel(targets, snapshots, progress):
        yield replace(snapshot, notes=(*snapshot.notes, *notes)) if notes else snapshot
        notes = ()  # The first carries them, since the snapshot of any one target may be left out.


def _novel(targets: Sequence[Target], snapshots: Iterator[Snapshot], progress: Progress | None) -> Iterator[Snapshot]:
    coverage = Coverage()
    for done, target in enumerate(targets):
        if progress:
            progress(done, len(targets))
        yield from coverage.add(target, next(snapshots))
    if progress:
        progress(len(targets), len(targets))
    yield from coverage.rest()


def python_for(target: Target, run: Project, options: LoadOptions) -> str:
    near = target.location.parent if isinstance(target.location, Path) else target.listed_in or Path.cwd()
    if options.python:
        return choose_python(options.python, near, Path.cwd())
    project = project_of(target, run)
    return choose_python(project.settings.python, near, project.folder)


def inspect_one(target: Target, project: Project, options: LoadOptions, adjust: Callable[[Job], Job]) -> Snapshot:
    """Run one target with a job that differs from the usual one. An empty location stands for no file at all."""
    if target.error:
        return Snapshot(target.label, failure=Problem(target.error))
    with Workers() as workers:
        return next(workers.run(python_for(target, project, options), [adjust(plan_job(target, project, options))]))
