"""The rules' pages as Markdown. `python -m stacklint.output.rule_pages docs/rules` writes them all."""

import sys
from collections.abc import Sequence
from pathlib import Path

from stacklint.lint.registry import built_in_rules
from stacklint.lint.rule import Rule
from stacklint.wording import listed


def render_page(rule: Rule) -> str:
    facts = f"Family: {rule.family}. Severity: {rule.severity}."
    if rule.supersedes:
        facts += f" Reported in place of {listed(rule.supersedes)}."
    return f"# {rule.name}\n\n{facts}\n\n{rule.page}"


def render_pages(rules: Sequence[Rule]) -> dict[str, str]:
    """Each page, and an index, by file name."""
    index = [
        "# Rules",
        "",
        "An **error** is provably broken, a **warning** is very likely unintended, and **info** is advice.",
        "These pages are generated from the rules' docstrings; `stacklint explain RULE` prints the same text.",
    ]
    for family in dict.fromkeys(rule.family for rule in rules):
        index += ["", f"## {family}", "", "| rule | severity | finds |", "|---|---|---|"]
        members = [rule for rule in rules if rule.family == family]
        index += [
            f"| [{rule.name}]({rule.name}.md) | {rule.severity} | {rule.summary.replace('|', '&#124;')} |"
            for rule in members
        ]
    return {f"{rule.name}.md": f"{render_page(rule)}\n" for rule in rules} | {"README.md": "\n".join(index) + "\n"}


if __name__ == "__main__":
    for file_name, page in render_pages(built_in_rules()).items():
        Path(sys.argv[1], file_name).write_text(page, encoding="utf-8")
