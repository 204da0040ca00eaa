"""The answer of `check`, new or remembered. This module is light, since a cache hit imports little else."""

from dataclasses import dataclass
from pathlib import Path

import click

from stacklint.atomic import write_atomically


@dataclass(frozen=True)
class Answer:
    """All that `check` has to say. The texts have their colours."""

    messages: str
    report: str
    summary: str
    output: str | None
    """The file for the report, in the place of stdout."""
    exit_code: int


def remembered(folder: Path, arguments: list[str]) -> Answer | None:
    from stacklint.cache.store import Store  # A run without the cache does not pay for its cipher.
    from stacklint.inputs.stamps import Stamps

    store = Store.existing(folder)
    found = store.get(arguments, Stamps()) if store else None
    return Answer(**found[0]) if found else None


def give(answer: Answer) -> int:
    """The messages stand between the findings and the summary, or else after the whole report."""
    findings = answer.report.removesuffix(answer.summary)
    has_summary = findings != answer.report
    if answer.output:
        write_atomically(Path(answer.output), click.unstyle(f"{answer.report}\n").encode(errors="backslashreplace"))
    else:
        click.echo(findings, nl=not has_summary)
    if answer.messages:
        click.echo(f"{answer.messages}\n", err=True)
    if answer.output or has_summary:
        click.echo(answer.summary, err=bool(answer.output))
    return answer.exit_code
