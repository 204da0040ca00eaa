"""Printing the answer of `check`, whether it is new or remembered."""

from pathlib import Path

import click

from stacklint.atomic import write_atomically
from stacklint.cache.answer import Answer


def give(answer: Answer) -> int:
    if answer.messages:
        click.echo(f"{answer.messages}\n", err=True)
    if answer.output:
        write_atomically(Path(answer.output), click.unstyle(f"{answer.report}\n").encode(errors="backslashreplace"))
        click.echo(answer.summary, err=True)
    else:
        click.echo(answer.report)
    return answer.exit_code
