"""The Python entry points."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from stacklint.errors import StacklintError
from stacklint.lint.project import lint_project, scope_of
from stacklint.lint.results.report import Report
from stacklint.settings import load_project
from stacklint.snapshot import Snapshot
from stacklint.targets.discovery import discover
from stacklint.targets.inspection import inspect_targets, targets_to_check
from stacklint.targets.options import LoadOptions


def check(
    *targets: str | os.PathLike[str],
    python: str | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
    probe: bool = True,
    allow: Iterable[str] = (),
    rehearse: bool | None = None,
) -> Report:
    """Lint targets, as `stacklint check` does. A target that cannot be inspected is `failed` in the report."""
    options = LoadOptions(python, dict(env or {}), timeout, probe, tuple(allow))
    arguments, project = [os.fspath(target) for target in targets], load_project(Path.cwd())
    project = project if rehearse is None else project.overridden(rehearse=rehearse)
    snapshots = inspect_targets(arguments, project, options, find=targets_to_check)
    return lint_project(snapshots, project, scope_of(arguments, project))


def capture(
    target: str | os.PathLike[str],
    *,
    python: str | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
    probe: bool = True,
    allow: Iterable[str] = (),
) -> Snapshot:
    """Build one target's agents and return what they are. Raises `StacklintError` if it cannot be inspected."""
    options = LoadOptions(python, dict(env or {}), timeout, probe, tuple(allow))
    project = load_project(Path.cwd())
    targets = discover([os.fspath(target)], Path.cwd(), project)  # One snapshot, so a file is not split by its tables.
    snapshots = list(inspect_targets((), project, options, find=lambda *_: targets))
    if len(snapshots) != 1:
        raise StacklintError(f"{target} holds several targets: {', '.join(each.target for each in snapshots)}")
    if failure := snapshots[0].failure:
        raise StacklintError("; ".join(filter(None, (f"{target}: {failure.message}", failure.help))))
    return snapshots[0]
