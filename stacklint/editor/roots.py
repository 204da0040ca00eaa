"""Which project a file belongs to: the folder in which a user would type `stacklint check`."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from stacklint.editor.trust import Trust
from stacklint.settings import Project
from stacklint.targets.agent_files import agent_files
from stacklint.targets.discovery import Target
from stacklint.targets.inspection import targets_to_check


@dataclass(frozen=True)
class Root:
    folder: Path
    file: str | None = None
    """The one target, for a file that is open without a workspace or settings."""

    @property
    def arguments(self) -> list[str]:
        return [self.file] if self.file else []

    def targets(self, project: Project) -> list[Target]:
        targets = targets_to_check(self.arguments, project)
        if self.file or project.settings.targets:
            return targets
        # A folder without agents is no fault here, and a project within this one is checked by its own settings.
        found = [target for target in targets if isinstance(target.location, Path) or not target.error]
        return [target for target in found if _configured(Path(target.location), self.folder) in (None, self.folder)]


def root_of(file: Path, workspaces: Iterable[Path], trust: Trust) -> Root | None:
    if not trust.covers(file):
        return None
    trusted = min(folder for folder in trust.folders if file.is_relative_to(folder))
    workspace = max((folder for folder in workspaces if file.is_relative_to(folder)), default=None)
    top = max(trusted, workspace or trusted)
    if folder := _configured(file, top):
        return Root(folder)
    if workspace:
        return Root(top)
    return Root(file.parent, file.name) if file.suffix == ".py" and file.is_file() and agent_files([file])[0] else None


def _configured(file: Path, top: Path) -> Path | None:
    """The nearest folder with settings. They are not parsed, so that broken ones still count."""
    for folder in file.parents:
        with contextlib.suppress(OSError):
            if folder.is_relative_to(top) and b"tool.stacklint" in (folder / "pyproject.toml").read_bytes():
                return folder
    return None
