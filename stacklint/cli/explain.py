import json

import click

from stacklint.errors import StacklintError
from stacklint.lint.registry import built_in_rules
from stacklint.output.rule_pages import render_page
from stacklint.wording import nearest


@click.command()
@click.argument("name", metavar="RULE")
@click.option("--format", "output_format", type=click.Choice(["text", "json"]), default="text", help="How to print it.")
def explain(name: str, output_format: str) -> None:
    """Print one rule's page: why it matters, an example, and what to write instead."""
    by_name = {rule.name: rule for rule in built_in_rules()}
    if (rule := by_name.get(name)) is None:
        guess = nearest(name, by_name)
        raise StacklintError(
            f"there is no rule `{name}`; " + (f"did you mean `{guess}`?" if guess else "see `stacklint rules`")
        )
    page = {"version": 1, "name": rule.name, "family": rule.family, "severity": rule.severity, "page": rule.page}
    click.echo(json.dumps(page, indent=2) if output_format == "json" else render_page(rule))
