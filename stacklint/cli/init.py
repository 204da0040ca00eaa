import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

from stacklint.cli.loading import load_options, report_snapshots, snapshots_of
from stacklint.errors import StacklintError
from stacklint.init.index import Index
from stacklint.init.plan import is_unloadable, plans_for, unseen_sites
from stacklint.init.remaining import real_roots, remaining_steps
from stacklint.init.workflow import ACTION, WORKFLOW_FILE, render_workflow, repository_of
from stacklint.init.writing import Outcome, home_of, write_new, write_plans
from stacklint.output.terminal import heading, one_line
from stacklint.paths import shown
from stacklint.settings import Project, load_project
from stacklint.snapshot import Snapshot
from stacklint.targets.inspection import find_targets
from stacklint.targets.options import LoadOptions
from stacklint.wording import counted


@click.command()
@click.argument("targets", nargs=-1, metavar="[TARGET]...")
@click.option("--github", is_flag=True, help=f"Also write {WORKFLOW_FILE}.")
@load_options
def init(targets: tuple[str, ...], github: bool, project: Project, options: LoadOptions) -> None:
    """Set a project up, so that stacklint sees its real agents.

    Adds the entry points and `rehearse = true` to pyproject.toml, and writes stacklint_agents.py for the agents that
    need arguments or services. Nothing is overwritten, so run it again to see what is left to do. With no TARGET: the
    whole project.

    Exits 2, and writes nothing, if it finds no agent or can load none.
    """
    project, options = home_of(project), replace(options, tries=False)
    wanted = targets or (() if project.settings.targets else (str(project.folder),))
    found = find_targets(wanted, project)
    snapshots = list(snapshots_of(wanted, project, options, find=lambda *_: found))
    index = Index(project.folder, snapshots)
    plans = plans_for(index, project, found, snapshots, is_named=bool(targets))
    is_mistyped = bool(targets) and any(target.error for target in found)
    is_blind = all(each.is_empty for each in snapshots) and any(map(is_unloadable, snapshots))
    if is_mistyped or is_blind or not any(plan.targets for plan in plans):
        report_snapshots(snapshots)
        raise StacklintError("nothing was written, since no agent could be loaded from this")

    outcome = write_plans(plans, project.folder, is_named=bool(targets))
    if outcome.written or targets:  # What is left to do is what `check` will now meet.
        project = load_project(project.folder).overridden(rehearse=False)
        snapshots = list(snapshots_of((), project, options))
    if github:
        _add_workflow(project, snapshots, outcome)
    steps = [*outcome.steps, *remaining_steps(index, snapshots, unseen_sites(index, project, snapshots))]
    click.echo(_summary(outcome, snapshots, steps))


def _add_workflow(project: Project, snapshots: Sequence[Snapshot], outcome: Outcome) -> None:
    file = repository_of(project.folder) / WORKFLOW_FILE
    python = next((each.versions["python"] for each in snapshots if "python" in each.versions), "")
    write_new(file, render_workflow(project.folder, python), outcome)
    if file in outcome.written:
        outcome.steps.append(f"{shown(file)}: replace `{ACTION}` with the repository that you take stacklint from")
    elif not _is_checked_by(file, project.folder):
        outcome.steps.append(f"{shown(file)}: it exists, so add a job for {shown(project.folder)} to it yourself")


def _is_checked_by(workflow: Path, folder: Path) -> bool:
    """A run at the top of the repository may cover any project, so only one in another folder surely does not."""
    text = workflow.read_text("utf-8", "replace") if workflow.is_file() else ""
    folders = {each.strip("\"' \r") for each in re.findall(r"working-directory:(.*)", text)}
    return not folders or not folders.isdisjoint({".", folder.relative_to(repository_of(folder)).as_posix()})


def _summary(outcome: Outcome, snapshots: Sequence[Snapshot], steps: Sequence[str]) -> str:
    total, real = sum(len(each.roots) for each in snapshots), sum(map(real_roots, snapshots))
    lines = [f"Wrote {one_line(shown(file))}." for file in outcome.written] or ["Nothing was changed."]
    lines += [
        f"The targets build {counted(total, 'agent')}, {real} with a real model, tools, prompt and middleware.",
        *(
            [f"They build {counted(graphs, 'graph')}."]
            if (graphs := sum(len(each.graphs) for each in snapshots))
            else []
        ),
        "",
    ]
    if not steps:
        return "\n".join([*lines, "Nothing is left to do. Run `stacklint check`."])
    return "\n".join([*lines, heading("Left to do:"), *(f"  {one_line(step)}" for step in steps)])
