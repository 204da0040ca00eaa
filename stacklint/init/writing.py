"""Putting a plan on the disk, without overwriting anything."""

import os
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from stacklint.atomic import exclusively, write_atomically
from stacklint.errors import StacklintError
from stacklint.init.driver import render_driver
from stacklint.init.plan import Plan
from stacklint.init.pyproject import TABLE, held_at, parsed, with_keys
from stacklint.paths import shown
from stacklint.settings import SETTINGS_FILE, Project
from stacklint.syntax.blanks import DRIVER_FILE
from stacklint.targets.langgraph_config import FILE_NAME
from stacklint.wording import listed, to_json

_ROOT_MARKERS = (SETTINGS_FILE, FILE_NAME, "setup.py", "requirements.txt", ".git")


@dataclass
class Outcome:
    written: list[Path] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)
    """What was not written, since the user's own setting is in its place."""


def home_of(project: Project) -> Project:
    """The project whose `pyproject.toml` gets the settings: that which has some, or else the nearest root."""
    folders = () if project.text else (project.folder, *project.folder.parents)
    root = next((each for each in folders if any((each / marker).exists() for marker in _ROOT_MARKERS)), None)
    return Project(root) if root else project


def write_plan(plan: Plan, folder: Path, *, is_named: bool) -> Outcome:
    """An existing driver is the user's, and so is each key that is set. `is_named` if the user gave the targets."""
    settings, driver, outcome = folder / SETTINGS_FILE, folder / DRIVER_FILE, Outcome()
    with exclusively(settings):
        before = text = _read(settings)
        has_targets = "targets" in held_at(text, TABLE)
        is_new = bool(plan.recipes) and not os.path.lexists(driver)
        text = with_keys(text, TABLE, {"targets": plan.targets, "rehearse": True})
        missing = [each for each in plan.targets if each not in held_at(text, TABLE)["targets"]]
        if missing := [each for each in missing if is_named or (is_new and each.startswith(DRIVER_FILE))]:
            outcome.steps.append(f"{shown(settings)}: add {listed(missing, limit=len(missing))} to `targets`")
        for key, table in plan.tables.items() if is_new or not has_targets else ():
            held = held_at(text, path := (*TABLE, "target", key))
            outcome.steps += [
                f"{shown(settings)}: add {to_json(value)} to `{name}` of the target `{key}`"
                for name, value in table.items()
                if held.get(name, value) != value
            ]
            text = with_keys(text, path, table)
        if is_new:  # First, since settings that name a missing file are refused.
            write_new(driver, render_driver(plan.recipes), outcome)
        if text != before:
            write_atomically(settings, text.encode())
            outcome.written.append(settings)
    return outcome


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
