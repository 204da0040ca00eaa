"""`[tool.stacklint]` in the nearest `pyproject.toml`."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from stacklint.errors import StacklintError
from stacklint.snapshot.job import DEFAULT_TIMEOUT


class TargetSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, rename="kebab"):
    """How to load a target. At the top level of the table, these apply to every target."""

    env: dict[str, str] = {}
    paths: list[str] = []
    before_import: str | None = None
    setup: str | None = None
    context: dict[str, Any] | None = None
    allow: list[Literal["network", "subprocess", "write"]] = []


class Settings(TargetSettings, frozen=True, kw_only=True, forbid_unknown_fields=True, rename="kebab"):
    targets: list[str] = []
    target: dict[str, TargetSettings] = {}
    python: str | None = None
    timeout: Annotated[float, msgspec.Meta(gt=0)] = DEFAULT_TIMEOUT
    max_tokens: Annotated[int, msgspec.Meta(gt=0)] | None = None
    max_tool_tokens: Annotated[int, msgspec.Meta(gt=0)] | None = None


class Project(msgspec.Struct, frozen=True):
    folder: Path
    """What the paths in the settings are relative to."""
    settings: Settings = Settings()


def load_project(start: Path) -> Project:
    """The nearest `pyproject.toml` at or above `start` that has a `[tool.stacklint]` table."""
    for folder in (start, *start.parents):
        file = folder / "pyproject.toml"
        if not file.is_file():
            continue
        try:
            table = tomllib.loads(file.read_text(encoding="utf-8-sig")).get("tool", {}).get("stacklint")
            if table is not None:
                return Project(folder, msgspec.convert(table, Settings))
        except (OSError, ValueError, msgspec.ValidationError) as error:
            raise StacklintError(f"{file}: {error}") from error
    return Project(start)
