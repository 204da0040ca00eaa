"""The settings that would get a target past what stopped it."""

import json
import re
import sys
from dataclasses import replace
from pathlib import Path

from stacklint.snapshot import Crash, Problem
from stacklint.worker.load.made_up.assumptions import assumptions
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.state import current
from stacklint.worker.source.code import at_site
from stacklint.worker.source.search import python_files


def with_next_step(problem: Problem, crash: Crash | None) -> Problem:
    if crash is None or problem.kind.startswith("blocked"):
        return problem
    if crash.type == "ModuleNotFoundError" and crash.missing_from and not _is_library(crash.missing_from):
        return replace(problem, help=f"`{crash.missing_from}` was found, and has no module `{crash.missing_name}`")
    if (
        crash.type == "ModuleNotFoundError"
        and not crash.missing_from
        and (folder := _folder_holding(crash.missing_name))
    ):
        return replace(problem, help="add its folder to the import path", settings=f"paths = [{_toml(folder)}]")
    code = at_site(crash.place.sites[0]) if crash.place else None
    words = set(re.findall(r"\w+", f"{crash.message} {code.source.lines[code.site.line - 1] if code else ''}".lower()))
    if unset := [name for word, name in assumptions.unset.items() if word in words]:
        return replace(problem, help="give it the variables that are not set", settings=env_setting(unset))
    return problem


def env_setting(names: list[str]) -> str:
    entries = ", ".join(f'{name if name.isascii() and name.isidentifier() else _toml(name)} = "..."' for name in names)
    return f"env = {{ {entries} }}"


def _is_library(package: str) -> bool:
    """Another distribution may add the missing module to it, as those of `langgraph.checkpoint` do."""
    return not any(map(frames.is_user_file, getattr(sys.modules.get(package), "__path__", ())))


def _folder_holding(module: str | None) -> str | None:
    """Relative to the folder of the settings."""
    root = Path(current.job.settings_folder)
    for file in python_files(str(root)):
        for member in (file.with_suffix(""), file.parent):
            if member.name == module and root in member.parent.parents:
                return member.parent.relative_to(root).as_posix()
    return None


def _toml(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
