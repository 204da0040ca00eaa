import json
from pathlib import Path

import click

from stacklint.lint.rulebook.catalogue import catalogue
from stacklint.output.terminal import one_line
from stacklint.settings import load_project


@click.command()
@click.option("--format", "output_format", type=click.Choice(["text", "json"]), default="text", help="How to print it.")
def rules(output_format: str) -> None:
    """List the rules, by family, with the project's own."""
    found = catalogue(load_project(Path.cwd()))
    if output_format == "json":
        listing = [
            {"name": rule.name, "family": rule.family, "severity": rule.severity, "summary": rule.summary}
            for rule in found
        ]
        click.echo(json.dumps({"version": 1, "rules": listing}, indent=2))
        return
    width = max(len(rule.name) for rule in found)
    for family in dict.fromkeys(rule.family for rule in found):
        click.secho(family, bold=True)
        for rule in found:
            if rule.family == family:
                click.echo(f"  {rule.name:{width}}  {rule.severity:7}  {one_line(rule.summary)}".rstrip())
