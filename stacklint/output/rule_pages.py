"""The rules' pages as Markdown. `python -m stacklint.output.rule_pages docs/rules` writes them all."""

import sys
from pathlib import Path

from stacklint.lint.rulebook.catalogue import RulePage, built_in_entries

_INTRODUCTION = """\
# Rules

An **error** is provably broken, a **warning** is very likely unintended, and **info** is advice. Where one fault
would trip several rules, only the one that names its cause is reported. Each rule is listed with its usual severity.
A finding may have another, if more or less is certain about it.

These pages are generated from the rules' docstrings; `stacklint explain RULE` prints the same text."""


def render_page(rule: RulePage) -> str:
    return f"# {rule.name}\n\nFamily: {rule.family}. Severity: {rule.severity}.\n\n{rule.page}"


def render_pages() -> dict[str, str]:
    """Each built-in rule's page, and an index, by file name."""
    rules = list(built_in_entries())
    index = [_INTRODUCTION]
    for family in dict.fromkeys(rule.family for rule in rules):
        index += ["", f"## {family}", "", "| rule | severity | finds |", "|---|---|---|"]
        index += [_row(rule) for rule in rules if rule.family == family]
    return {f"{rule.name}.md": f"{render_page(rule)}\n" for rule in rules} | {"README.md": "\n".join(index) + "\n"}


def _row(rule: RulePage) -> str:
    summary = rule.summary.replace("|", "\\|")
    return f"| [{rule.name}]({rule.name}.md) | {rule.severity} | {summary} |"


if __name__ == "__main__":
    for file_name, page in render_pages().items():
        Path(sys.argv[1], file_name).write_text(page, encoding="utf-8")
