"""The rules' names and pages. Ours are read from their files: importing them all takes ten times as long."""

import ast
import inspect
import re
from collections.abc import Iterable, Iterator
from importlib import metadata, resources
from typing import NamedTuple

from stacklint.settings import ENTRY_POINT_GROUP, Project
from stacklint.wording import did_you_mean

_RULE_FILE = re.compile(r'(r?""".*?""")\n.*?^@rule\(\s*Severity\.(\w+)', re.DOTALL | re.MULTILINE)


class RulePage(NamedTuple):
    name: str
    family: str
    severity: str
    page: str

    @property
    def summary(self) -> str:
        return " ".join(self.page.partition("\n\n")[0].split())


def catalogue(project: Project) -> list[RulePage]:
    """Every rule that the project can select."""
    if not (project.settings.rule_paths or metadata.entry_points(group=ENTRY_POINT_GROUP)):
        return list(built_in_entries())
    from stacklint.lint.rulebook.registry import known_rules

    return [RulePage(rule.name, rule.family, rule.severity.value, rule.page) for rule in known_rules(project)]


def built_in_entries() -> Iterator[RulePage]:
    families = (each for each in resources.files("stacklint.rules").iterdir() if each.is_dir())
    for family in sorted(families, key=lambda each: each.name):
        for file in sorted(family.iterdir(), key=lambda each: each.name):
            text = file.read_text(encoding="utf-8") if file.name.endswith(".py") else ""
            if "\n@rule(" in text and (match := _RULE_FILE.match(text)):
                name = file.name.removesuffix(".py").replace("_", "-")
                yield RulePage(name, family.name, match[2].lower(), inspect.cleandoc(ast.literal_eval(match[1])))


def suggestion(name: str, valid: Iterable[str]) -> str:
    return did_you_mean(name, valid, "see `stacklint rules`")
