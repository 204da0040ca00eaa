from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import click
from msgspec import structs

from stacklint.atomic import exclusively, write_atomically
from stacklint.cli.loading import (
    exit_if_failed,
    format_option,
    load_options,
    print_notes,
    report_snapshots,
)
from stacklint.cli.progress import progress_for
from stacklint.compare.lockfile import FILE_NAME, Targets, encode_lock, read_lock
from stacklint.compare.selection import select
from stacklint.compare.survey import Survey, survey
from stacklint.output import json
from stacklint.output.terminal import one_line
from stacklint.paths import shown
from stacklint.settings import Project
from stacklint.targets.options import LoadOptions
from stacklint.wording import counted, listed

lock_file_option: Callable[[Callable[..., None]], Callable[..., None]] = click.option(
    "--lock-file",
    type=click.Path(dir_okay=False, path_type=Path),
    help=f"Default: {FILE_NAME} beside the settings, or else in the current folder.",
)


@click.command()
@click.argument("targets", nargs=-1, metavar="[TARGET]...")
@lock_file_option
@format_option("text", "json")
@load_options
def lock(
    targets: tuple[str, ...], lock_file: Path | None, output_format: str, project: Project, options: LoadOptions
) -> None:
    """Record the agents in stacklint.lock, for `stacklint diff` to compare with.

    The other targets in the lock stay as they are. With no TARGET: those in the lock and the configured ones, else the
    current folder.

    Exits 2 if a target was not seen. The lock then keeps what it had for that target.
    """
    path = lock_file or project.folder / FILE_NAME
    options, locked = replace(options, lock=path, every_tool=True), _read(path)
    found = survey(select(targets, project, locked), project, options, locked, progress_for(options))
    results = report_snapshots(found.snapshots)
    locked, written = _update(path, found.applied_to)
    if path == project.folder / FILE_NAME:
        _update_nested(found)
    if output_format == "json":
        click.echo(json.document(path=shown(path), written=written, targets=[json.target(each) for each in results]))
    else:
        click.echo(one_line(_summary(found, locked, shown(path), written=written)))
    exit_if_failed(results)


def _read(path: Path) -> Targets:
    return read_lock(path) if path.exists() else {}


def _update(path: Path, change: Callable[[Targets], Targets]) -> tuple[Targets, bool]:
    """What the lock held, and whether it was written."""
    with exclusively(path):
        locked = _read(path)  # Another run may have locked other targets meanwhile.
        content = encode_lock(change(locked))
        written = content != encode_lock(locked)  # Not `==` on the records, which ignores the order of a schema's keys.
        if written:
            write_atomically(path, content)
    return locked, written


def _update_nested(found: Survey) -> None:
    """Every command takes the lists of MCP servers from the nearest lock, so that one must not stay behind."""
    for path, targets in found.nested.items():
        if path.exists() and _update(path, partial(_with_new_lists, targets))[1]:
            print_notes([f"updated {shown(path)} too, since the lists of MCP servers are taken from there"])


def _with_new_lists(found: Targets, locked: Targets) -> Targets:
    updated = dict(locked)
    for key, new in found.items():
        old = locked.get(key)
        if old is None or old.servers != new.servers:
            updated[key] = structs.replace(new, found_in=old.found_in) if old else new
    return updated


def _summary(found: Survey, locked: Targets, path: str, *, written: bool) -> str:
    agents = counted(sum(len(target.agents) for target in found.targets.values()), "agent")
    sentences = []
    if found.targets:
        extent = f"{agents} of {counted(len(found.targets), 'target')}"
        sentences.append(f"Locked {extent} in {path}." if written else f"{path} already holds these {extent}.")
    if gone := sorted(locked.keys() - found.applied_to(locked).keys()):
        sentences.append(f"Dropped {listed(gone)}, where no agent is left.")
    if found.failed:
        sentences.append(f"{listed(sorted(found.failed))} could not be seen, and so could not be locked.")
    return " ".join(sentences) or f"{path} holds no target."
