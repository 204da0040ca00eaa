"""The two sides of `diff --base`: which targets each has, and building both in one batch."""

import contextlib
import os
import sys
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from msgspec import structs

from stacklint.compare.checkout import Checkout
from stacklint.compare.comparison import paired
from stacklint.compare.lockfile import FILE_NAME, LockedMiddleware, LockedTarget, Targets
from stacklint.compare.particulars import layer_changes
from stacklint.compare.selection import Selected, TargetSelection, is_deleted, select
from stacklint.compare.survey import Survey, survey
from stacklint.errors import StacklintError
from stacklint.job import Job
from stacklint.paths import shown
from stacklint.settings import SETTINGS_FILE, Project, load_project
from stacklint.snapshot import Agent, Snapshot
from stacklint.snapshot.rehearsal import gaps_in
from stacklint.targets.discovery import Target
from stacklint.targets.inspection import Progress, python_for, run_targets
from stacklint.targets.options import LoadOptions
from stacklint.targets.tables import permissions_of, project_of, settings_of
from stacklint.targets.workers import Workers
from stacklint.tokens.conversation import SCRIPT
from stacklint.wording import listed


@dataclass(frozen=True)
class Side:
    folder: Path
    """The working folder, from which its targets and findings have the same names as the other side's."""
    project: Project
    options: LoadOptions
    selection: TargetSelection


@dataclass
class _Planner:
    """Notes the jobs, and runs none."""

    jobs: list[tuple[str, Job]] = field(default_factory=list)

    def run(self, python: str, jobs: Sequence[Job], parallel: int | None = None) -> Iterator[Snapshot]:
        self.jobs += [(python, job) for job in jobs]
        return (Snapshot(job.target) for job in jobs)


@dataclass
class _Started:
    """Gives the answers to jobs that are running already. `pythons` has the interpreter of each, in order."""

    pythons: list[str]
    answers: dict[str, Iterator[Snapshot]]

    def run(self, python: str, jobs: Sequence[Job], parallel: int | None = None) -> Iterator[Snapshot]:
        own, self.pythons = self.pythons[: len(jobs)], self.pythons[len(jobs) :]
        return (_without_gaps_in_cost(next(self.answers[each])) for each in own)


class Sides:
    def __init__(self, checkout: Checkout, arguments: Sequence[str], project: Project, options: LoadOptions) -> None:
        self.checkout = checkout
        present = select(arguments, project, {})
        self.old = self._base(present.arguments, project, options, is_configured=not arguments)
        # A folder that has lost its last agent is no error, as it would be for `check`.
        held = {each.found_in for each in self.old.selection.targets}
        kept = tuple(each for each in present.targets if not (_is_empty_folder(each) and each.found_in in held))
        self.new = Side(Path.cwd(), project, options, replace(present, targets=kept))

    def build(self, workers: Workers, progress: Progress | None) -> tuple[Survey, Survey]:
        """Trying every tool takes longer than all the rest, so it is a second run, for the targets that call for it."""
        old, new = (_for(side, scripts=[SCRIPT], every_tool=False) for side in (self.old, self.new))
        before, after = self._build(workers, progress, old, new)
        former = {now: was for was, now in with_former_names(before.targets, after.targets)[1].items()}
        pairs = {was: key for key in after.targets if (was := former.get(key, key)) in before.targets}
        due = {
            was: now
            for was, now in pairs.items()
            if _has_unclear_guard(before.targets[was], after.targets[now])
            or _scenarios(before, was, old) != _scenarios(after, now, new)
        }
        old, new = _for(self.old, due.keys(), every_tool=True), _for(self.new, due.values(), every_tool=True)
        tried = self._build(workers, progress, old, new) if due else (None, None)
        return _with_access(before, tried[0]), _with_access(after, tried[1])

    def _build(self, workers: Workers, progress: Progress | None, old: Side, new: Side) -> tuple[Survey, Survey]:
        """The libraries are imported once, and the jobs of both sides run at the same time."""
        jobs = [self._old_job(job) for _, job in _planned(old)]
        jobs += [(python, replace(job, repository=str(self.checkout.original))) for python, job in _planned(new)]
        pythons = [python for python, _ in jobs]
        answers = {
            python: workers.run(python, [job for own, job in jobs if own == python], self.new.options.jobs)
            for python in dict.fromkeys(pythons)
        }
        runner = _Started(pythons, answers)
        with contextlib.chdir(old.folder):
            before = survey(old.selection, old.project, old.options, {}, progress, runner=runner, copy=self.checkout)
        return before, survey(new.selection, new.project, new.options, before.targets, progress, runner=runner)

    def notes(self, before: Survey) -> Iterator[str]:
        checkout = self.checkout
        yield from checkout.notes
        files = (each.target.location for each in self.new.selection.targets)
        folders = [self.new.project.folder, *(file.parent for file in files if isinstance(file, Path))]
        if changed := checkout.changed_dependencies(folders):
            yield (
                f"the dependencies differ ({listed(changed)}), and both sides were built with those installed now; "
                "`--against-python` shows what an upgrade changes"
            )
        read = {Path(os.path.realpath(path)) for each in before.snapshots for path in (*each.inputs, *each.sources)}
        if leaked := sorted(shown(file) for file in read & checkout.tracked if checkout.has_changed(file)):
            yield f"the base has read {listed(leaked)} from the working tree, so the changes there do not show"

    def _base(self, names: Sequence[str], present: Project, options: LoadOptions, *, is_configured: bool) -> Side:
        checkout, folder = self.checkout, self.checkout.in_copy(Path.cwd())
        with contextlib.chdir(folder):
            try:
                own = load_project(folder)
            except StacklintError as error:
                raise StacklintError(f"the settings of {checkout.name} cannot be read: {error}") from error
            home = checkout.in_copy(present.folder.resolve())
            project = own if own.text and own.folder == home else _with_present_settings(home, present)
            project, settings = project.overridden(rehearse=False), project.settings
            # Of the targets that are no longer configured, only those that are gone have changed.
            gone = [name for name in settings.targets if is_configured and is_deleted(name, present)]
            wanted = [name for name in (*names, *gone) if not is_deleted(name, project)]
            found = select([], project.overridden(targets=wanted), {}).targets if wanted else ()
            selection = TargetSelection(tuple(wanted), tuple(each for each in found if not _is_absent(each)))
        lock = home / FILE_NAME if options.lock == present.folder / FILE_NAME else None
        lock = lock if lock and lock.exists() else options.lock and options.lock.resolve()
        # One interpreter gives one batch, in order. Each job then gets the one that the working tree has for it.
        return Side(folder, project, replace(options, lock=lock, python=sys.executable), selection)

    def _old_job(self, job: Job) -> tuple[str, Job]:
        """An old commit's settings choose no interpreter, and lift no guard that the present ones leave on."""
        checkout, new = self.checkout, self.new
        location = checkout.in_original(Path(job.path)) if job.path else job.module or ""
        target = Target(job.target, location, job.name)
        allowed = {*new.options.allow, *permissions_of(target, new.project)[0]}
        job = replace(job, allow=sorted(allowed), repository=str(checkout.original), base=str(checkout.copy))
        return python_for(target, new.project, new.options), job


def with_former_names(before: Targets, after: Targets) -> tuple[Targets, dict[str, str]]:
    """`before`, with each target that has moved or is named otherwise under its present name; and those names."""
    gone, come = sorted(before.keys() - after.keys()), sorted(after.keys() - before.keys())
    names: dict[str, str] = {}
    for trait in (lambda key, _: key.partition(":")[0], lambda _, target: _character(target), _root_names):
        old, new = ({key: trait(key, side[key]) for key in keys} for keys, side in ((gone, before), (come, after)))
        for key, value in old.items():
            matches = [other for other in come if new[other] == value]
            if len(matches) == list(old.values()).count(value) == 1:
                names[key] = matches[0]
                gone.remove(key)
                come.remove(matches[0])
    return {names.get(key, key): target for key, target in before.items()}, names


def _character(target: LockedTarget) -> object:
    return [(agent.prompt, [tool.name for tool in agent.tools]) for agent in target.agents if not agent.route[1:]]


def _root_names(key: str, target: LockedTarget) -> object:
    """Any agent without a name is `main`, so there the file's name must agree."""
    names = [agent.route for agent in target.agents if not agent.route[1:]]
    return (names, Path(key).name) if names == [("main",)] else names


def _with_present_settings(folder: Path, present: Project) -> Project:
    """The change that adds the settings is compared under them."""
    if present.text and not (folder / SETTINGS_FILE).is_symlink():
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / SETTINGS_FILE).open("a", encoding="utf-8") as file:  # A value that it spells out is not masked.
            file.writelines(f"\n# {line}" for line in present.text.splitlines())
    settings = present.settings
    rules = [str(present.folder / path) for path in settings.rule_paths]
    return Project(folder, structs.replace(settings, rule_paths=rules, baseline=None), present.text)


def _for(side: Side, keys: Collection[str] | None = None, **options: Any) -> Side:
    targets = tuple(each for each in side.selection.targets if keys is None or each.key in keys)
    return replace(side, options=replace(side.options, **options), selection=replace(side.selection, targets=targets))


def _has_unclear_guard(old: LockedTarget, new: LockedTarget) -> bool:
    """A hook that may refuse a call has changed or gone, and only a trial can tell whether more gets through."""
    for was, now in ((was, now) for was, now in paired(old, new) if was and now):
        layers = {layer.name: layer for layer in now.middleware}
        for layer in filter(_may_refuse, was.middleware):
            if layer.name in layers:
                widening = [each.widens for each in layer_changes(layer, layers[layer.name], is_prompt_told=True)]
            else:
                widening = [layer.stops_calls]
            if widening and not any(widening):
                return True
    return False


def _scenarios(found: Survey, key: str, side: Side) -> object:
    """Their settings, and what sets the agents of each apart from the usual ones."""
    usual = {agent.route: _reach(agent) for agent in found.sources[key].agents}
    scenarios = {
        run.scenario: [(agent.route, _reach(agent) ^ usual.get(agent.route, set())) for agent in run.agents]
        for run in found.sources[key].scenarios
    }
    target = next(each.target for each in side.selection.targets if each.key == key)
    tables = settings_of(target, project_of(target, side.project))
    return scenarios, [(each.context, each.scenario) for each in tables if each.context or each.scenario]


def _may_refuse(layer: LockedMiddleware) -> bool:
    is_at_calls = "wrap_tool_call" in layer.hooks or "after_model" in layer.hooks
    return bool(layer.code) and (layer.stops_calls or is_at_calls)


def _reach(agent: Agent) -> set[object]:
    gates = ((gate.tool, gate.conditional) for gate in agent.safety.gates if gate.enabled)
    rules = ((rule.mode, rule.operations, rule.paths) for rule in agent.safety.permissions)
    return {*agent.callable_tools, *gates, *rules, *((layer.name,) for layer in agent.middleware)}


def _with_access(found: Survey, tried: Survey | None) -> Survey:
    """A target that fails only in the second run is not compared either."""
    access = {key: target.access for key, target in tried.targets.items()} if tried else {}
    targets = {key: structs.replace(target, access=access.get(key, ())) for key, target in found.targets.items()}
    if tried is None or not tried.failed:
        return replace(found, targets=targets)
    snapshots = [*found.snapshots, *(each for each in tried.snapshots if each.failure)]
    return replace(found, targets=targets, snapshots=snapshots, failed=found.failed | tried.failed)


def _without_gaps_in_cost(snapshot: Snapshot) -> Snapshot:
    """A conversation that breaks off has no price, which is said. The agent was seen all the same."""
    unplayed = {gap.message for root in snapshot.roots for gap in gaps_in(root.scenes, root.name)}
    return replace(snapshot, gaps=tuple(gap for gap in snapshot.gaps if gap.message not in unplayed))


def _planned(side: Side) -> list[tuple[str, Job]]:
    planner = _Planner()
    with contextlib.chdir(side.folder):
        list(run_targets([each.target for each in side.selection.targets], side.project, side.options, planner))
    return planner.jobs


def _is_empty_folder(selected: Selected) -> bool:
    return bool(selected.target.error) and Path(selected.target.location).is_dir()


def _is_absent(selected: Selected) -> bool:
    """The base does not have the target yet, which is no failure."""
    file, name = selected.target.location, selected.target.name
    if selected.target.error:
        return _is_empty_folder(selected)
    if not isinstance(file, Path):  # It is installed, and may well be the project's own.
        return False
    text = file.read_bytes()
    return bool(name) and str(name).partition(".")[0].encode() not in text and b"import *" not in text
