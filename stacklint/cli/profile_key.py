from dataclasses import replace
from pathlib import Path

import click

from stacklint.cli.loading import exit_if_failed, format_option, load_options, report_snapshots
from stacklint.output import json
from stacklint.output.profile_key import (
    lookups_json,
    near_misses,
    near_misses_json,
    registry,
    render_registry,
    render_resolutions,
)
from stacklint.settings import Project
from stacklint.targets.discovery import Target, discover
from stacklint.targets.inspection import inspect_one
from stacklint.targets.options import LoadOptions
from stacklint.targets.profile_keys import own_keys


@click.command("profile-key")
@click.argument("model", required=False)
@click.option("--with", "with_target", metavar="TARGET", help="Load this target's own registrations first.")
@click.option("--list", "list_registry", is_flag=True, help="List the registered profiles.")
@format_option("text", "json")
@load_options
def profile_key(
    model: str | None,
    with_target: str | None,
    list_registry: bool,
    output_format: str,
    project: Project,
    options: LoadOptions,
) -> None:
    """Show which profile keys a model is looked up under, and the profile that results.

    MODEL is a string such as openai:gpt-4.1, or FILE:NAME for a model instance. It also names the keys of
    this project that nearly match.
    """
    if not model and not list_registry:
        raise click.UsageError("give a MODEL, or --list")
    is_instance = bool(model and model.rpartition(":")[0].endswith((".py", ".ipynb")))
    if model and model.endswith((".py", ".ipynb")):
        raise click.UsageError(f"name the model in that file, as in {model}:model")
    if is_instance and with_target:
        raise click.UsageError("--with goes with a model string: an instance's own file is loaded anyway")
    argument = model if is_instance else with_target
    targets = discover([argument], Path.cwd()) if argument else [Target(model or "deepagents", "")]
    if len(targets) > 1:
        raise click.UsageError(f"{argument} holds several targets; name one, such as {targets[0].label}")
    spec = "" if is_instance else model or "none"
    snapshot = inspect_one(targets[0], project, options, lambda job: replace(job, profile_of=spec, only_named=True))
    exit_if_failed(report_snapshots([snapshot if model else replace(snapshot, notes=())]))
    missed = near_misses(snapshot, own_keys(project.folder, snapshot.profiles)) if model else []
    if output_format == "json":
        listing = [{"key": key, "registered_by": who} for key, who in registry(snapshot.profiles).items()]
        lookups = lookups_json(snapshot) if model else []
        content = {"model": model or "", "lookups": lookups, "near_misses": near_misses_json(missed)}
        click.echo(json.document(**content, **({"registry": listing} if list_registry else {})))
        return
    blocks = [render_resolutions(snapshot, missed)] if model else []
    click.echo("\n\n".join([*blocks, render_registry(snapshot.profiles)] if list_registry else blocks))
