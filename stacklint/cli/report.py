import sys
from dataclasses import replace
from pathlib import Path

import click

from stacklint.atomic import write_atomically
from stacklint.cli.check_options import FileToWrite, rehearse_option
from stacklint.cli.loading import (
    exit_if_failed,
    load_options,
    report_targets,
    run_option,
    scenario_option,
    snapshots_of,
)
from stacklint.errors import StacklintError
from stacklint.lint.project import lint_project
from stacklint.output.html import render_html
from stacklint.output.terminal import one_line
from stacklint.output.text import summary
from stacklint.settings import Project
from stacklint.targets.inspection import targets_to_check
from stacklint.targets.options import LoadOptions

MAX_IN_TITLE = 3


@click.command()
@click.argument("target", required=False)
@click.option(
    "-o",
    "--output",
    type=FileToWrite(),
    default="stacklint-report.html",
    show_default=True,
    help="The page to write.",
)
@rehearse_option
@scenario_option
@run_option
@load_options
def report(target: str | None, output: Path, rehearse: bool | None, project: Project, options: LoadOptions) -> None:
    """Write one self-contained HTML page.

    It has the agent tree, the findings, who may call what, and what each tool costs, and each agent's stack and prompt.
    With --rehearse it has the trace of each conversation too.

    TARGET is anything that `check` takes. With none: the agents that `check` finds.

    Exits 0 whatever the findings, and 2 if a target was not seen or its agent does not build.
    """
    project = project if rehearse is None else project.overridden(rehearse=rehearse)
    options = replace(options, every_tool=True)
    snapshots = list(snapshots_of([target] if target else [], project, options, find=targets_to_check))
    if any(str(output.resolve()) in (*snapshot.sources, *snapshot.inputs) for snapshot in snapshots):
        raise StacklintError(f"{output} is one of the agent's own files; choose another with `-o`")
    linted = lint_project(snapshots, project)
    report_targets(linted.targets)
    # A target that failed may not have got as far as reading that file.
    if any(result.failure or result.crash for result in linted.targets) and _is_no_page(output):
        click.echo(one_line(f"{output} is left as it is, since it may be one of the agent's own files."), err=True)
    else:
        title = _title(target, [snapshot.target for snapshot in snapshots])
        write_atomically(output, render_html(title, snapshots, linted).encode(errors="replace"))
        click.echo(one_line(f"Wrote {output}. {summary(linted)}"), err=True)
    exit_if_failed(linted.targets)
    if any(result.crash for result in linted.targets):
        sys.exit(2)


def _title(argument: str | None, targets: list[str]) -> str:
    if argument not in (None, "."):
        return str(argument)
    return ", ".join(targets) if not argument and 0 < len(targets) <= MAX_IN_TITLE else Path.cwd().name


def _is_no_page(file: Path) -> bool:
    return (
        file.is_file()
        and file.suffix.lower() not in (".html", ".htm")
        and b"stacklint</title>" not in file.read_bytes()
    )
