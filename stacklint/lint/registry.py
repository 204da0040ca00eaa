"""Finding the rules."""

import functools
import importlib
import pkgutil
from types import ModuleType

from stacklint.lint.rule import Rule


@functools.cache
def built_in_rules() -> tuple[Rule, ...]:
    package = importlib.import_module("stacklint.rules")
    modules = (
        importlib.import_module(found.name) for found in pkgutil.walk_packages(package.__path__, "stacklint.rules.")
    )
    return tuple(rule for module in modules for rule in rules_in(module))


def rules_in(module: ModuleType) -> list[Rule]:
    values = vars(module).values()
    return [value for value in values if isinstance(value, Rule) and value.check.__module__ == module.__name__]
