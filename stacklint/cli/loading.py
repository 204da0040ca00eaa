"""What the commands that load targets share: their options, the progress bar and the messages on stderr."""

import functools
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from stacklint.cli.progress import progress_for
from stacklint.errors import StacklintError
from stacklint.job import DEFAULT_TIMEOUT, PERMISSIONS
from stacklint.lint.gaps import target_result
from stacklint.lint.results.report import Report, TargetResult
from stacklint.output.targets import render_target_messages
from stacklint.output.terminal import one_line
from stacklint.settings import MAX_TIMEOUT, Project, load_project
from stacklint.snapshot import Snapshot
from stacklint.targets.inspection import TargetFinder, find_targets, inspect_targets
from stacklint.targets.options import LoadOptions
from stacklint.targets.workers import Runner
from stacklint.wording import did_you_mean, listed

MAX_CHOICES = 50


def _parse_env(_context: click.Context, _parameter: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if any("=" not in pair or pair.startswith("=") for pair in pairs):
        raise click.BadParameter("each one must be of the form KEY=VALUE")
    return {key: value for key, _, value in (pair.partition("=") for pair in pairs)}


def _parse_allow(_context: click.Context, _parameter: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    names = tuple(name.strip() for value in values for name in value.split(",") if name.strip())
    if unknown := [name for name in names if name not in PERMISSIONS]:
        raise click.BadParameter(f"{unknown[0]!r} is not one of {', '.join(PERMISSIONS)}")
    return names


def _refuse_nan(_context: click.Context, _parameter: click.Parameter, seconds: float | None) -> float | None:
    if seconds is not None and math.isnan(seconds):
        raise click.BadParameter("nan is not a number of seconds")
    return seconds


_OPTIONS = (
    click.option(
        "--python",
        metavar="PATH",
        help="The project's interpreter. Default: the `python` setting, VIRTUAL_ENV, the nearest .venv, or this one.",
    ),
    click.option(
        "--env", metavar="KEY=VALUE", multiple=True, callback=_parse_env, help="Set a variable for the target."
    ),
    click.option(
        "--timeout",
        metavar="SECONDS",
        type=click.FloatRange(0, MAX_TIMEOUT, min_open=True),
        callback=_refuse_nan,
        help=f"The time that each target may take. Default: {DEFAULT_TIMEOUT:g}.",
    ),
    click.option(
        "--no-probe",
        "probe",
        is_flag=True,
        flag_value=False,
        default=True,
        help="Only build the agents; run none of their hooks.",
    ),
    click.option(
        "--allow",
        metavar="WHAT",
        multiple=True,
        callback=_parse_allow,
        help="Lift the guard for network, subprocess or write, separated by commas.",
    ),
    click.option(
        "-j",
        "--jobs",
        metavar="N",
        type=click.IntRange(1),
        help="How many targets to load at once. Default: one for each core, up to 8.",
    ),
    click.option(
        "-v", "--verbose", is_flag=True, help="Show each gap, skipped rule and side file, and what the targets print."
    ),
)


def load_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the loading flags. The command gets them as `options`, and the settings as `project`."""

    @functools.wraps(command)
    def collect(**arguments: Any) -> None:
        options = LoadOptions(
            **{each.name: arguments.pop(each.name) for each in fields(LoadOptions) if each.name in arguments}
        )
        if options.run is not None:
            _check_run(options, arguments.get("target") or arguments.get("targets"))
        project = load_project(Path.cwd())
        if "rehearse" not in click.get_current_context().params:  # The setting is for the commands with the flag.
            project = project.overridden(rehearse=False)
        command(options=options, project=project, **arguments)

    return functools.reduce(lambda decorated, option: option(decorated), reversed(_OPTIONS), collect)


def always_probes(command: click.Command) -> click.Command:
    """Keep `--no-probe` out of the help of a command that refuses it."""
    for option in command.params:
        if isinstance(option, click.Option) and option.name == "probe":
            option.hidden = True
    return command


run_option = click.option(
    "--run",
    metavar="COMMAND",
    help="In place of a TARGET: run this shell command, and inspect each agent that it builds, when it ends or on "
    "Ctrl-C. It runs for real, with your keys: nothing guards or stops it. Its output goes to stderr.",
)

scenario_option = click.option("--scenario", metavar="NAME", help="Run each target in this scenario of the settings.")


def _check_run(options: LoadOptions, targets: object) -> None:
    if not options.run or options.run.isspace():
        raise click.UsageError('--run needs a command, as in --run "pytest tests/test_agent.py"')
    if targets:
        raise click.UsageError('--run takes the place of targets. Put the whole command in quotes: --run "python a.py"')
    if options.scenario is not None:
        raise click.UsageError("--scenario cannot go with --run: the command chooses its own context")
    if options.python:
        raise click.UsageError("--python cannot go with --run: name the interpreter in the command")
    if click.get_current_context().params.get("rehearse"):
        raise click.UsageError("--rehearse cannot go with --run: name a target instead")


def require_name(kind: str, name: str, known: list[str]) -> None:
    if name not in known:
        choices = f"there are {listed(dict.fromkeys(known), limit=MAX_CHOICES) or 'none'}"
        raise StacklintError(f"there is no {kind} `{name}`; {did_you_mean(name, known, choices)}")


def format_option(*formats: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    choice = click.Choice(formats)
    return click.option(
        "--format", "output_format", type=choice, default=formats[0], show_default=True, help="How to print it."
    )


def snapshots_of(
    targets: Sequence[str],
    project: Project,
    options: LoadOptions,
    workers: Runner | None = None,
    find: TargetFinder = find_targets,
) -> Iterator[Snapshot]:
    if options.run:
        from stacklint.targets.recorded import record

        return record(options.run, project, options)
    return inspect_targets(targets, project, options, progress_for(options), workers, find)


def verdict_messages(report: Report) -> str:
    return render_target_messages(report.targets, is_verdict=True, verbose=_is_verbose(), strict=report.fail_on_partial)


def report_targets(results: Sequence[TargetResult]) -> None:
    """For the commands that give no verdict: say on stderr what was not seen, or is made up."""
    if messages := render_target_messages(results, verbose=_is_verbose()):
        click.echo(f"\n{messages}\n", err=True)


def _is_verbose() -> bool:
    return bool(click.get_current_context().params.get("verbose"))


def report_snapshots(snapshots: Iterable[Snapshot]) -> list[TargetResult]:
    results = [target_result(snapshot) for snapshot in snapshots]
    report_targets(results)
    return results


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        click.echo(f"{click.style('note', bold=True)}: {one_line(note)}", err=True)


def exit_if_failed(results: Iterable[TargetResult]) -> None:
    if any(result.failure for result in results):
        sys.exit(2)
