import sys

import click

from stacklint.cli.loading import format_option, load_options, report_targets, snapshots_of
from stacklint.lint.engine import lint
from stacklint.lint.registry import built_in_rules
from stacklint.lint.rule import Severity
from stacklint.output import json, text
from stacklint.settings import Project
from stacklint.targets.options import LoadOptions

_FORMATS = {"text": text.render_report, "json": json.render_report}


@click.command()
@click.argument("targets", nargs=-1, metavar="[TARGET]...")
@format_option(*_FORMATS)
@click.option(
    "--fail-on",
    type=click.Choice([level.value for level in Severity]),
    default="warning",
    help="The lowest severity that fails the run.",
)
@click.option("--exit-zero", is_flag=True, help="Exit 0 despite findings. A target that fails still exits 2.")
@load_options
def check(
    targets: tuple[str, ...], output_format: str, fail_on: str, exit_zero: bool, project: Project, options: LoadOptions
) -> None:
    """Lint agents.

    A TARGET is a file, FILE:NAME, MODULE:NAME, a notebook, a langgraph.json or a folder. With none: the configured
    targets, else the current folder.

    Exits 0 if nothing is at or above --fail-on, 1 on findings, and 2 if a target could not be inspected.
    """
    report = lint(snapshots_of(targets, project, options), built_in_rules())
    report_targets(report.targets)
    click.echo(_FORMATS[output_format](report))
    code = report.exit_code(Severity(fail_on))
    sys.exit(0 if exit_zero and code == 1 else code)
