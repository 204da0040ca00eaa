"""Which targets a run of `lock` or `diff` is about, under the names that the lock has for them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from stacklint.compare.lockfile import Targets
from stacklint.settings import Project
from stacklint.targets.discovery import Target, discover
from stacklint.targets.inspection import find_targets


@dataclass(frozen=True)
class Selected:
    target: Target
    key: str
    found_in: str


@dataclass(frozen=True)
class TargetSelection:
    arguments: tuple[str, ...]
    """What was asked for, as `found_in` spells it. An entry from one of these that is not selected no longer exists."""
    targets: tuple[Selected, ...]


def select(arguments: Sequence[str], project: Project, locked: Targets, *, configured: bool = True) -> TargetSelection:
    """With no argument: the lock's own targets and, if `configured`, those of the settings. Else the current folder."""
    asked = {_portable(argument, Path.cwd(), project): argument for argument in arguments}
    if not asked and configured:
        asked = {name: name for name in (_portable(each, project.folder, project) for each in project.settings.targets)}
    if not asked and not locked:
        asked = {_portable(".", Path.cwd(), project): "."}
    # First, so that a target is run as it was when it was locked, whichever way it is reached now.
    own = [name for name in _origins(locked) if not arguments or any(_holds(each, name) for each in asked)]
    found: dict[str, Selected] = {}
    for name in dict.fromkeys([*own, *asked]):
        if name not in asked and is_deleted(name, project):
            continue
        for target in find_targets([_local(name, project)], project):
            key = _key(target, project)
            found.setdefault(key, _as_locked(Selected(target, key, name), locked, project))
    return TargetSelection((*own, *asked), tuple(found.values()))


def _origins(locked: Targets) -> list[str]:
    """What each entry was found in. The origins that name one target come before folders."""
    return sorted({entry.found_in for entry in locked.values()}, key=lambda name: (name not in locked, name))


def _as_locked(selected: Selected, locked: Targets, project: Project) -> Selected:
    """Naming one target of a locked folder does not take it out of that folder."""
    entry = locked.get(selected.key)
    if entry is None or selected.key != selected.found_in or entry.found_in == selected.key:
        return selected
    # A search finds most targets, but not those that the settings name.
    found = find_targets([_local(entry.found_in, project)], project)
    discovered = all(each.discovered for each in found if _key(each, project) == selected.key)
    return Selected(replace(selected.target, discovered=discovered), selected.key, entry.found_in)


def _holds(folder: str, name: str) -> bool:
    return name == folder or name.startswith(f"{folder}/") or (folder == "." and not name.startswith(".."))


def is_deleted(name: str, project: Project) -> bool:
    paths = (name, name.rpartition(":")[0] or name)
    return not _is_module(name) and not any((project.folder / path).exists() for path in paths)


def _is_module(name: str) -> bool:
    location, colon, _ = name.partition(":")
    return bool(colon) and "/" not in location and not location.endswith((".py", ".ipynb"))


def _portable(argument: str, base: Path, project: Project) -> str:
    """One spelling for all the ways of naming a target."""
    if (base / argument).exists():
        return _relative((base / argument).resolve(), project)
    (target,) = discover([argument], base)
    return _key(target, project)


def _local(name: str, project: Project) -> str:
    """A name from the lock, as it would be typed in the current folder."""
    return name if _is_module(name) else Path(os.path.relpath(project.folder / name)).as_posix()


def _key(target: Target, project: Project) -> str:
    location = target.location
    if isinstance(location, Path) or (target.error and not _is_module(location)):
        location = _relative(Path(location), project)
    return f"{location}:{target.name}" if target.name else location


def _relative(path: Path, project: Project) -> str:
    return Path(os.path.relpath(path, project.folder.resolve())).as_posix()
