import importlib
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from stacklint.atomic import write_atomically
from stacklint.cli.answering import Answer, give
from stacklint.cli.check_options import Delivery, FileToWrite, Overrides, check_options
from stacklint.cli.loading import (
    load_options,
    print_notes,
    run_option,
    scenario_option,
    snapshots_of,
    verdict_messages,
)
from stacklint.errors import StacklintError
from stacklint.lint.fixes.fixing import Fixer, own_folders
from stacklint.lint.project import Relinter, lint_project, scope_of
from stacklint.lint.results.report import Report
from stacklint.lint.suppress.baseline import write_baseline
from stacklint.output.terminal import dim, one_line, safe
from stacklint.output.text import summary
from stacklint.paths import shown
from stacklint.settings import Project
from stacklint.syntax.blanks import is_driver
from stacklint.syntax.originals import stale_copies
from stacklint.targets.discovery import files_that_build
from stacklint.targets.inspection import targets_to_check
from stacklint.targets.options import LoadOptions
from stacklint.targets.watching import watch_targets
from stacklint.targets.workers import Workers
from stacklint.wording import counted, listed

if TYPE_CHECKING:
    from stacklint.cli.caching import Caching


@click.command()
@click.argument("targets", nargs=-1, metavar="[TARGET]...", type=click.Path(readable=False))
@click.option("--fix", is_flag=True, help="Apply the safe fixes, and keep each that a new inspection confirms.")
@click.option("--unsafe-fixes", is_flag=True, help="With --fix or --diff: include the fixes that guess your intent.")
@click.option("--diff", is_flag=True, help="Print the fixes as a diff, and change nothing.")
@click.option(
    "--write-baseline", "new_baseline", metavar="FILE", type=FileToWrite(), help="Record today's findings as accepted."
)
@click.option("-w", "--watch", is_flag=True, help="Check again whenever a file that a target reads has changed.")
@scenario_option
@run_option
@load_options
@check_options
def check(
    targets: tuple[str, ...],
    fix: bool,
    unsafe_fixes: bool,
    diff: bool,
    new_baseline: Path | None,
    watch: bool,
    delivery: Delivery,
    overrides: Overrides,
    project: Project,
    options: LoadOptions,
) -> None:
    """Lint agents.

    A TARGET is a file, FILE:NAME, MODULE:NAME, a notebook, a langgraph.json or a folder. With none: the configured
    targets, else the current folder.

    Exits 0 if nothing is at or above --fail-on, 1 on findings, and 2 if a target or an agent was not seen.
    """
    if diff and (new_baseline or delivery.output_format != "text"):
        raise click.UsageError("--diff prints only a diff, so it cannot go with --format or --write-baseline")
    if watch and (fix or diff or new_baseline):
        raise click.UsageError("--watch cannot go with --fix, --diff or --write-baseline")
    if options.run and (fix or watch):
        raise click.UsageError("--run cannot go with --fix or --watch, which would run your command again and again")
    if watch:
        _watch(targets, options, overrides, delivery)
    as_saved, project = project, overrides.applied_to(project)
    if new_baseline:
        project = project.overridden(baseline=None)
    is_cached = project.settings.cache and not (fix or options.run or options.verbose)
    workers = click.get_current_context().with_resource(Workers(stay_warm=fix)) if fix or is_cached else None
    cache = _open_cache(as_saved, workers) if workers and is_cached else None

    def inspect() -> Report:
        scope = [] if options.run else scope_of(targets, project)
        snapshots = snapshots_of(targets, project, options, cache.workers if cache else workers, targets_to_check)
        return lint_project(snapshots, project, scope)

    fixer = Fixer(own_folders(targets, project), unsafe=unsafe_fixes)
    if diff:
        sys.exit(_show_diff(inspect(), fixer, delivery))
    report = fixer.fix(inspect) if fix else inspect()
    left_out = _left_out(report, project) if project.settings.targets and not (targets or options.run) else []
    print_notes([*fixer.notes, *left_out, *_stale(report), *(cache.notes() if cache else ())])
    if new_baseline:
        sys.exit(_record(report, new_baseline, delivery))
    answer = _answer(report, delivery)
    if cache and report.exit_code() != 2:
        cache.keep(answer)
    sys.exit(give(answer))


def _left_out(report: Report, project: Project) -> list[str]:
    """An agent that is added after `targets` was written would otherwise pass in silence."""
    met = {span.path for span in (*report.seen_sites, *report.unseen_sites)}
    met |= {root.span.path for target in report.targets for root in target.roots if root.span}
    met |= {target.target for target in report.targets}
    files = [name for name in map(shown, files_that_build(project)) if name not in met]
    return [f"no target covers the agents of {listed(files)}: add them to `targets` or to `exclude`"] if files else []


def _stale(report: Report) -> list[str]:
    files = (Path(target.target.rpartition(":")[0] or target.target) for target in report.targets)
    return [note for file in dict.fromkeys(files) if is_driver(file.name) for note in stale_copies(file)]


def _open_cache(project: Project, workers: Workers) -> "Caching | None":
    from stacklint.cli.caching import Caching  # A run without the cache does not pay for this import.

    try:
        return Caching(project, workers, click.get_current_context().obj)
    except StacklintError as error:
        print_notes([f"the cache is off: {error}"])
        return None


def _watch(targets: Sequence[str], options: LoadOptions, overrides: Overrides, delivery: Delivery) -> None:
    """Ends only with Ctrl-C."""
    relinter = Relinter()
    for outcome in watch_targets(targets, options, overrides.applied_to, delivery.output):
        click.clear()
        try:
            if isinstance(outcome, StacklintError):
                raise outcome
            deliver(relinter.lint(outcome.snapshots, outcome.project, scope_of(targets, outcome.project)), delivery)
        except StacklintError as error:
            click.echo(f"error: {safe(str(error))}", err=True)
        click.echo(dim(f"[{time.strftime('%H:%M:%S')}] Watching for changes. Ctrl-C stops."), err=True)


def deliver(report: Report, delivery: Delivery) -> int:
    return give(_answer(report, delivery))


def _answer(report: Report, delivery: Delivery) -> Answer:
    return Answer(
        verdict_messages(report),
        importlib.import_module(f"stacklint.output.{delivery.output_format}").render_report(report),
        summary(report),
        str(delivery.output) if delivery.output else None,
        _exit_code(report.exit_code(), delivery),
    )


def _record(report: Report, file: Path, delivery: Delivery) -> int:
    if any(target.crash for target in report.targets) or report.exit_code() == 2:
        deliver(report, delivery)
        click.echo(f"error: {one_line(str(file))} was not written, since not every agent was seen", err=True)
        return 2
    write_baseline(file, report.findings)
    deliver(replace(report, findings=(), baselined=len(report.findings)), delivery)
    click.echo(f"Wrote {counted(len(report.findings), 'finding')} to {one_line(str(file))}.", err=True)
    return 0


def _show_diff(report: Report, fixer: Fixer, delivery: Delivery) -> int:
    """Exits 1 if there is anything to fix, and else as `check` does."""
    rewrites = fixer.preview(report)
    text = "".join(line for rewrite in rewrites for line in rewrite.diff())
    if delivery.output:
        write_atomically(delivery.output, text.encode())
    else:
        click.echo("\r\n".join(map(safe, text.split("\r\n"))), nl=False)  # `git apply` needs the file's line ends.
    print_notes(fixer.notes)
    click.echo("\n\n".join(filter(None, (verdict_messages(report), summary(report)))), err=True)
    return _exit_code(max(report.exit_code(), 1 if rewrites else 0), delivery)


def _exit_code(code: int, delivery: Delivery) -> int:
    return 0 if delivery.exit_zero and code == 1 else code
