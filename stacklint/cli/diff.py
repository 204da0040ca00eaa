import contextlib
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import click

from stacklint.cli.loading import (
    exit_if_failed,
    format_option,
    load_options,
    print_notes,
    report_snapshots,
    report_targets,
)
from stacklint.cli.lock import lock_file_option
from stacklint.cli.progress import progress_for
from stacklint.compare.checkout import Checkout, checked_out
from stacklint.compare.comparison import compare
from stacklint.compare.costs import cost_changes
from stacklint.compare.lockfile import FILE_NAME, VERSION, read_lock
from stacklint.compare.selection import select
from stacklint.compare.sides import Sides, with_former_names
from stacklint.compare.survey import Survey, survey
from stacklint.errors import StacklintError
from stacklint.lint.gaps import target_result
from stacklint.lint.project import lint_project
from stacklint.lint.results.report import Diagnostic, TargetResult
from stacklint.lint.suppress.identity import not_among
from stacklint.output.diff import Difference, render_json, render_text
from stacklint.output.diff_markdown import render_markdown
from stacklint.paths import shown
from stacklint.settings import Project
from stacklint.targets.interpreter import choose_python
from stacklint.targets.options import LoadOptions
from stacklint.targets.workers import Workers
from stacklint.wording import listed

_FORMATS = {"text": render_text, "json": render_json, "markdown": render_markdown}


@click.command()
@click.argument("targets", nargs=-1, metavar="[TARGET]...")
@click.option(
    "--base",
    metavar="REF",
    help="Compare with the commit at which HEAD branched off this git ref, instead of with the lock.",
)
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
    base: str | None,
    against_python: str | None,
    lock_file: Path | None,
    output_format: str,
    exit_zero: bool,
    project: Project,
    options: LoadOptions,
) -> None:
    """Compare the agents with a git branch, with stacklint.lock, or with another environment.

    With no TARGET: those in the lock, or with --base those that `check` takes.

    Exits 0 if nothing differs, 1 on a change, and 2 if a target was not seen.
    """
    path = lock_file or project.folder / FILE_NAME
    options = replace(options, lock=path, every_tool=True)
    if base is not None and against_python is not None:
        raise click.UsageError("--base cannot go with --against-python: compare the code, or else the libraries")
    if base is not None:
        with checked_out(base, project.folder) as checkout:
            difference = _against_base(targets, checkout, project, options)
    elif against_python is None:
        difference = _against_lock(targets, path, project, options)
    else:
        difference = _against_python(targets, against_python, path, project, options)
    click.echo(_FORMATS[output_format](difference))
    exit_if_failed(difference.targets)
    sys.exit(1 if (difference.comparison.changes or difference.new_findings) and not exit_zero else 0)


def _against_lock(targets: Sequence[str], path: Path, project: Project, options: LoadOptions) -> Difference:
    if not path.exists():
        raise StacklintError(
            f"there is no {shown(path)} to compare with; run `stacklint lock` first, or pass `--base main`"
        )
    locked = read_lock(path)
    selection = select(targets, project, locked, configured=False)
    found = survey(selection, project, options, locked, progress_for(options), as_locked=True)
    results = report_snapshots(found.snapshots)
    if unknown := sorted(found.targets.keys() - locked.keys()):
        print_notes([f"the lock lacks {listed(unknown)}; it has {listed(locked) or 'no target'}"])
    if older := sorted(key for key in found.targets if key in locked and locked[key].format < VERSION):
        print_notes([f"an earlier release locked {listed(older)}, so less is compared; `stacklint lock` mends that"])
    return Difference(compare(found.counterpart_in(locked), found.targets), results)


def _against_base(targets: Sequence[str], checkout: Checkout, project: Project, options: LoadOptions) -> Difference:
    sides = Sides(checkout, targets, project, options)
    with Workers(stay_warm=True) as workers:
        old, new = sides.build(workers, progress_for(options))
    with contextlib.chdir(sides.old.folder):
        old_results = [target_result(snapshot) for snapshot in old.snapshots]
        try:
            old_findings = lint_project(old.snapshots, sides.old.project).findings
        except StacklintError as error:
            raise StacklintError(f"{checkout.name} cannot be linted: {error}") from error
    results = [target_result(snapshot) for snapshot in new.snapshots]
    partial = {each.target for each in results if each.status == "partial"}
    telling = (each for each in old_results if each.failure or each.target not in partial)
    results = _results(results, telling, f"at {checkout.name}")
    report_targets(results)

    failed = old.failed | new.failed
    before, after = ({key: side.targets[key] for key in side.targets.keys() - failed} for side in (old, new))
    # An entry that is missing because the list of its folder could not be read is neither added nor removed.
    before = {key: each for key, each in before.items() if key in after or each.found_in not in new.unsettled}
    after = {key: each for key, each in after.items() if key in before or each.found_in not in old.unsettled}
    before, names = with_former_names(before, after)
    notes = [*sides.notes(old), *(f"`{now}` is compared with `{was}`" for was, now in names.items())]
    print_notes(notes)

    unbuilt = {each.target for each in old_results if each.failure}
    findings = lint_project([each for each in new.snapshots if each.target not in unbuilt], project).findings
    old_findings = tuple(replace(each, message=checkout.as_original(each.message), fix=None) for each in old_findings)
    old_roots = {(names.get(key, key), route): root for (key, route), root in old.roots.items()}
    return Difference(
        compare(before, after),
        results,
        not_among(findings, old_findings),
        [] if failed else not_among(old_findings, findings),
        list(cost_changes(before, after, old_roots, new.roots)),
        notes,
        checkout.name,
        is_linted=True,
    )


def _against_python(
    targets: Sequence[str], python: str, path: Path, project: Project, options: LoadOptions
) -> Difference:
    choose_python(python, Path.cwd(), Path.cwd())  # A slip in the path should not cost a whole run.
    selection = select(targets, project, read_lock(path) if not targets and path.exists() else {})
    here = survey(selection, project, options, {}, progress_for(options))
    there = survey(selection, project, replace(options, python=python), here.targets, progress_for(options))
    results = _results(map(target_result, here.snapshots), map(target_result, there.snapshots), f"with {python}")
    report_targets(results)
    failed = here.failed | there.failed
    before, after = ({key: side.targets[key] for key in side.targets.keys() - failed} for side in (here, there))
    comparison = compare(before, after)
    if after and not comparison.libraries:
        print_notes([f"both environments have {listed(sorted({target.library for target in after.values()}))}"])
    return Difference(comparison, results, _new_findings(here, there, project), is_linted=True)


def _results(here: Iterable[TargetResult], there: Iterable[TargetResult], where: str) -> list[TargetResult]:
    """What became of each target here, and on the other side if that differs."""
    results = {result.target: result for result in here}
    for result in there:
        if result.reason and _troubles(result) != _troubles(results.get(result.target)):
            label = f"{result.target} ({where})"
            results[label] = replace(result, target=label, notes=(), entry="")
    return list(results.values())


def _troubles(result: TargetResult | None) -> object:
    """Without their lines, which an edit moves."""
    return result and [each.message for each in filter(None, (result.failure, *result.gaps))]


def _new_findings(here: Survey, there: Survey, project: Project) -> list[Diagnostic]:
    old, new = (lint_project(side.snapshots, project).findings for side in (here, there))
    known = {(finding.rule, finding.span, finding.message) for finding in old}
    return [finding for finding in new if (finding.rule, finding.span, finding.message) not in known]
