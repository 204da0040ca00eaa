"""`check --watch`."""

import time
from collections.abc import Callable, Sequence

import click

from stacklint.errors import StacklintError
from stacklint.output.terminal import dim, safe
from stacklint.targets.options import LoadOptions
from stacklint.targets.watching import Round, watch


def watch_targets(targets: Sequence[str], options: LoadOptions, report: Callable[[Round], object]) -> None:
    for outcome in watch(targets, options):
        click.clear()
        try:
            if isinstance(outcome, StacklintError):
                raise outcome
            report(outcome)
        except StacklintError as error:
            click.echo(f"error: {safe(str(error))}", err=True)
        click.echo(dim(f"[{time.strftime('%H:%M:%S')}] Watching for changes. Ctrl-C stops."), err=True)
