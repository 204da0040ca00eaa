"""Putting a plan on the disk, without overwriting anything."""

import os
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from stacklint.atomic import exclusively, write_atomically
from stacklint.errors import StacklintError
from stacklint.init.driver import render_driver
from stacklint.init.packaging import with_only_module_named
from stacklint.init.plan import ROOT_MARKERS, Plan
from stacklint.init.pyproject import TABLE, held_at, parsed, with_keys
from stacklint.paths import shown
from stacklint.settings import SETTINGS_FILE, Project
from stacklint.wording import listed, to_json


@dataclass
class Outcome:
    written: list[Path] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)
    """What was not written, since the user's own setting is in its place."""


def home_of(project: Project) -> Project:
    """The project whose `pyproject.toml` gets the settings: that which has some, or else the nearest root."""
    folders = () if project.text else (project.folder, *project.folder.parents)
    root = next((each for each in folders if any((each / marker).exists() for marker in ROOT_MARKERS)), None)
    return Project(root) if root else project


def write_plans(plans: Sequence[Plan], folder: Path, *, is_named: bool) -> Outcome:
    """What a driver holds is the user's, and so is each key that is set. `is_named` if the user gave the targets."""
    settings, outcome = folder / SETTINGS_FILE, Outcome(steps=[step for plan in plans for step in plan.steps])
    with exclusively(settings):
        before = text = _read(settings)
        had_targets = bool(held_at(text, TABLE).get("targets"))
        targets = [each for plan in plans for each in plan.targets]
        text = with_keys(text, TABLE, {"targets": targets, "rehearse": True})
        new = tuple(f"{plan.driver_key}:" for plan in plans if plan.recipes)
        missing = [each for each in targets if each not in held_at(text, TABLE)["targets"]]
        missing = [each for each in missing if is_named or each.startswith(new) or (new and not had_targets)]
        if missing:
            outcome.steps.append(f"{shown(settings)}: add {listed(missing, limit=len(missing))} to `targets`")
        for key, table in (each for plan in plans if plan.recipes or not had_targets for each in plan.tables.items()):
            held = held_at(text, path := (*TABLE, "target", key))
            outcome.steps += [
                f"{shown(settings)}: add {to_json(value)} to `{name}` of the target `{key}`"
                for name, value in table.items()
                if held.get(name, value) != value
            ]
            text = with_keys(text, path, table)
        if any(plan.recipes and plan.driver.parent == folder and not plan.driver.exists() for plan in plans):
            text = with_only_module_named(text, folder)
        for plan in plans:  # First, since settings that name a missing file are refused.
            _write_driver(plan, outcome)
        if text != before:
            write_atomically(settings, text.encode())
            outcome.written.append(settings)
    return outcome


def _write_driver(plan: Plan, outcome: Outcome) -> None:
    if not plan.recipes:
        return
    if not plan.driver.exists():
        write_new(plan.driver, render_driver(plan.recipes), outcome)
        return
    held = plan.driver.read_bytes()
    added = render_driver(plan.recipes, held.decode(errors="replace"))
    write_atomically(plan.driver, held + added.replace("\n", "\r\n" if b"\r\n" in held else "\n").encode())
    outcome.written.append(plan.driver)


def write_new(file: Path, text: str, outcome: Outcome) -> None:
    if os.path.lexists(file):
        return
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StacklintError(f"cannot write {shown(file)}: {error.strerror}") from error
    write_atomically(file, text.encode())
    outcome.written.append(file)


def _read(settings: Path) -> str:
    try:
        text = settings.read_bytes().decode() if settings.exists() else ""
        parsed(text)
    except (OSError, UnicodeError, tomllib.TOMLDecodeError) as error:
        raise StacklintError(f"cannot read {shown(settings)}: {error}") from error
    return text
