import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

from stacklint.cli.loading import (
    exit_if_failed,
    format_option,
    load_options,
    print_notes,
    progress_for,
    report_snapshots,
    report_targets,
)
from stacklint.cli.lock import lock_file_option
from stacklint.compare.comparison import compare
from stacklint.compare.lockfile import FILE_NAME, read_lock
from stacklint.compare.selection import select
from stacklint.compare.survey import Survey, survey
from stacklint.errors import StacklintError
from stacklint.lint.gaps import target_result
from stacklint.lint.project import lint_project
from stacklint.lint.results.report import Diagnostic, TargetResult
from stacklint.output.diff import Difference, render_json, render_text
from stacklint.output.diff_markdown import render_markdown
from stacklint.paths import shown
from stacklint.settings import Project
from stacklint.targets.interpreter import choose_python
from stacklint.targets.options import LoadOptions
from stacklint.wording import listed

_FORMATS = {"text": render_text, "json": render_json, "markdown": render_markdown}


@click.command()
@click.argument("targets", nargs=-1, metavar="[TARGET]...")
@click.option(
    "--against-python",
    metavar="PATH",
    help="Show what would change in the environment of this interpreter, instead of comparing with the lock.",
)
@lock_file_option
@format_option(*_FORMATS)
@click.option("--exit-zero", is_flag=True, help="Exit 0 despite changes. A target that fails still exits 2.")
@load_options
def diff(
    targets: tuple[str, ...],
    against_python: str | None,
    lock_file: Path | None,
    output_format: str,
    exit_zero: bool,
    project: Project,
    options: LoadOptions,
) -> None:
    """Compare the agents with stacklint.lock, or with another environment.

    With no TARGET: those in the lock.

    Exits 0 if nothing differs, 1 on a change, and 2 if a target was not seen.
    """
    path = lock_file or project.folder / FILE_NAME
    options = replace(options, lock=path)
    if against_python is None:
        difference = _against_lock(targets, path, project, options)
    else:
        difference = _against_python(targets, against_python, path, project, options)
    click.echo(_FORMATS[output_format](difference))
    exit_if_failed(difference.targets)
    sys.exit(1 if (difference.comparison.changes or difference.new_findings) and not exit_zero else 0)


def _against_lock(targets: Sequence[str], path: Path, project: Project, options: LoadOptions) -> Difference:
    if not path.exists():
        raise StacklintError(f"there is no {shown(path)} to compare with; run `stacklint lock` first")
    locked = read_lock(path)
    selection = select(targets, project, locked, configured=False)
    found = survey(selection, project, options, locked, progress_for(options))
    results = report_snapshots(found.snapshots)
    if unknown := sorted(found.targets.keys() - locked.keys()):
        print_notes([f"the lock lacks {listed(unknown)}; it has {listed(locked) or 'no target'}"])
    return Difference(compare(found.counterpart_in(locked), found.targets), results)


def _against_python(
    targets: Sequence[str], python: str, path: Path, project: Project, options: LoadOptions
) -> Difference:
    choose_python(python, Path.cwd(), Path.cwd())  # A slip in the path should not cost a whole run.
    selection = select(targets, project, read_lock(path) if not targets and path.exists() else {})
    here = survey(selection, project, options, {}, progress_for(options))
    there = survey(selection, project, replace(options, python=python), here.targets, progress_for(options))
    results = _results(here, there, python)
    report_targets(results)
    failed = here.failed | there.failed
    before, after = ({key: side.targets[key] for key in side.targets.keys() - failed} for side in (here, there))
    comparison = compare(before, after)
    if after and not comparison.libraries:
        print_notes([f"both environments have {listed(sorted({target.library for target in after.values()}))}"])
    return Difference(comparison, results, _new_findings(here, there, project))


def _results(here: Survey, there: Survey, python: str) -> list[TargetResult]:
    """What became of each target here, and in the other environment if that differs."""
    results = {snapshot.target: target_result(snapshot) for snapshot in here.snapshots}
    for result in map(target_result, there.snapshots):
        if result.reason and result.reason != getattr(results.get(result.target), "reason", None):
            label = f"{result.target} (with {python})"
            results[label] = replace(result, target=label, notes=(), entry="")
    return list(results.values())


def _new_findings(here: Survey, there: Survey, project: Project) -> list[Diagnostic]:
    old, new = (lint_project(side.snapshots, project).findings for side in (here, there))
    known = {(finding.rule, finding.span, finding.message) for finding in old}
    return [finding for finding in new if (finding.rule, finding.span, finding.message) not in known]
