"""Which settings apply to a target, and which apply to none."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from stacklint.errors import StacklintError
from stacklint.paths import shown
from stacklint.settings import Project, TargetSettings
from stacklint.targets.discovery import Target
from stacklint.targets.langgraph_config import module_file


def project_of(target: Target, run: Project) -> Project:
    """The nearest settings at or above its file. Without any, those that list it, or else the run's."""
    return run if target.error else next(_projects_around(target, run))


def _projects_around(target: Target, run: Project) -> Iterator[Project]:
    """The projects that hold the target: the nearest first, and the run's last."""
    above = target.location.parents if isinstance(target.location, Path) else ()
    for folder in dict.fromkeys([*above, *filter(None, [target.listed_in])]):
        if (found := run.at(folder)) and found is not run:
            yield found
        elif found and (run.text or not target.listed_in):
            break
    yield run


def settings_of(target: Target, project: Project) -> list[TargetSettings]:
    """The project's table, then those for the target's file, then those for its `FILE:NAME`."""
    keys = sorted(_keys_for(target, project), key=lambda key: ":" in key)
    return [project.settings, *(project.settings.target[key] for key in keys)]


def _keys_for(target: Target, project: Project) -> list[str]:
    return [key for key, name in _keys_in_file(target, project) if name in ("", target.name)]


def _keys_in_file(target: Target, project: Project) -> Iterator[tuple[str, str]]:
    """The key of each table for the target's file, with its NAME."""
    for key in project.settings.target:
        location, _, name = key.partition(":")
        bases = (project.folder, project.folder / "src")
        if target.location in ((project.folder / location).resolve(), module_file(location, bases), location):
            yield key, name


def settings_key(target: Target, project: Project) -> str:
    """What a table of the settings calls the target."""
    if not isinstance(target.location, Path):
        return target.label
    path = Path(os.path.relpath(target.location, project.folder.resolve())).as_posix()
    return f"{path}:{target.name}" if target.name else path


def permissions_of(target: Target, run: Project) -> tuple[set[str], set[str]]:
    """The entries of `allow` that hold, and the rest: no other file lifts a guard that the run's leaves on."""
    project = project_of(target, run)
    asked: set[str] = {entry for layer in settings_of(target, project) for entry in layer.allow}
    granted = asked if project is run else asked.intersection(run.settings.allow)
    return granted, asked - granted


def notes_on(target: Target, run: Project, allowed: Sequence[str]) -> Iterator[str]:
    """What a reader of the settings may expect to hold for the target, and does not."""
    own, *outer = _projects_around(target, run)
    if withheld := sorted(permissions_of(target, run)[1].difference(allowed)):
        yield f"`allow` in {shown(own.file)} holds only for a run in that folder; pass `--allow {','.join(withheld)}`"
    listing = run.at(target.listed_in) if target.listed_in else None
    for project in [*outer, *([listing] if listing and all(listing is not each for each in (own, *outer)) else [])]:
        if project.settings.has_policy:
            yield f"it takes its settings from {shown(own.file)}, so the policy in {shown(project.file)} does not apply"


def with_named_agents(targets: Sequence[Target], run: Project) -> Iterator[Target]:
    """Before a whole file come those of its agents that have a `FILE:NAME` table, so that it holds for them alone."""
    present = {(target.location, target.name) for target in targets}
    for target in targets:
        try:
            project = project_of(target, run)
        except StacklintError as error:
            yield replace(target, error=str(error))
            continue
        keys = () if target.name or target.error else _keys_in_file(target, project)
        names = dict.fromkeys(name for _, name in keys if name and (target.location, name) not in present)
        yield from (
            Target(f"{target.label}:{name}", target.location, name, listed_in=target.listed_in) for name in names
        )
        yield replace(target, is_rest=bool(names))


def with_idle_tables(targets: Sequence[Target], run: Project, whole: Sequence[Path]) -> list[Target]:
    """A table that does not apply is a note, or a target that fails if it holds a policy.

    `whole` lists the folders of which every target is in `targets`.
    """
    failures: dict[Path, list[str]] = {}
    notes = []
    for project, key, reason in _idle_tables(targets, run, whole):
        table = project.settings.target[key] if key else project.settings
        header = f'[tool.stacklint.target."{key}"]' if key else "[tool.stacklint]"
        if table.has_policy:
            failures.setdefault(project.file, []).append(f"the policy of {header} was not tried: {reason}")
        elif key:
            notes.append(f"{header} in {shown(project.file)} applied to nothing: {reason}")
    failed = [Target(shown(file), file, error="; ".join(errors)) for file, errors in failures.items()]
    return [*(replace(first, notes=tuple(notes)) for first in targets[:1]), *targets[1:], *failed]


def _idle_tables(targets: Sequence[Target], run: Project, whole: Sequence[Path]) -> Iterator[tuple[Project, str, str]]:
    """The tables that apply to no target: each one's project, its key (empty for the top level) and the reason."""
    applied: set[tuple[Path, str]] = set()
    hidden: dict[tuple[Path, str], str] = {}
    for target in targets:
        own, *outer = [run] if target.error else _projects_around(target, run)
        applied |= {(own.folder, key) for key in ("", *_keys_for(target, own))}
        for project in outer:
            keys = (key for key, name in _keys_in_file(target, project) if not target.name or name in ("", target.name))
            reason = f"{target.label} takes its settings from {shown(own.file)}, so move the table there"
            hidden |= {(project.folder, key): reason for key in keys}
    for project in (run, *run.others):
        for key in ("", *project.settings.target):
            if (project.folder, key) in applied:
                continue
            if reason := hidden.get((project.folder, key), ""):
                yield project, key, reason
            elif any(map(project.folder.is_relative_to, whole)):
                yield project, key, "no target of this run takes it; see `targets` and `exclude`, or move the table"
