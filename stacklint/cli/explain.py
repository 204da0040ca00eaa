import json
from pathlib import Path

import click

from stacklint.cli.completion import rule_names
from stacklint.errors import StacklintError
from stacklint.lint.rulebook.catalogue import catalogue, suggestion
from stacklint.output.rule_pages import render_page
from stacklint.output.terminal import safe
from stacklint.settings import load_project


@click.command()
@click.argument("name", metavar="RULE", shell_complete=rule_names)
@click.option("--format", "output_format", type=click.Choice(["text", "json"]), default="text", help="How to print it.")
def explain(name: str, output_format: str) -> None:
    """Print one rule's page: why it matters, an example, and what to write instead."""
    by_name = {entry.name: entry for entry in catalogue(load_project(Path.cwd()))}
    if (rule := by_name.get(name)) is None:
        raise StacklintError(f"there is no rule `{name}`; {suggestion(name, by_name)}")
    page = {"version": 1, "name": rule.name, "family": rule.family, "severity": rule.severity, "page": rule.page}
    click.echo(json.dumps(page, indent=2) if output_format == "json" else safe(render_page(rule)))
