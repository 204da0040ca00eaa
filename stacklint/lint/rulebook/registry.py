"""Finding the rules: ours, those that installed packages offer, and those in the project's own folders."""

import contextlib
import functools
import importlib
import importlib.machinery
import importlib.util
import pkgutil
import sys
import traceback
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from types import ModuleType

from stacklint.errors import StacklintError
from stacklint.kit.declaring import Rule
from stacklint.paths import shown
from stacklint.settings import ENTRY_POINT_GROUP, Project

EVERY_RULE = "all"
FOLDER_PACKAGE = "stacklint_own_rules"


@functools.cache
def built_in_rules() -> tuple[Rule, ...]:
    return tuple(_rules_under(importlib.import_module("stacklint.rules")))


def known_rules(project: Project) -> tuple[Rule, ...]:
    """Every rule that the project can select."""
    rules = list(built_in_rules())
    for origin, own in _own_rules(project):
        if not own:
            raise StacklintError(f"{origin} holds no rule; a rule is a function under `@stacklint.rule(...)`")
        for rule in own:
            if rule.name in {EVERY_RULE, rule.family, *(name for each in rules for name in (each.name, each.family))}:
                raise StacklintError(f"{origin}: the name `{rule.name}` is taken; rename that rule")
            rules.append(rule)
    return tuple(rules)


def rules_in(module: ModuleType) -> list[Rule]:
    values = vars(module).values()
    return [value for value in values if isinstance(value, Rule) and value.check.__module__ == module.__name__]


def _rules_under(module: ModuleType) -> Iterator[Rule]:
    yield from rules_in(module)
    for found in pkgutil.iter_modules(getattr(module, "__path__", ()), f"{module.__name__}."):
        if not found.name.endswith(".__main__"):
            yield from _rules_under(importlib.import_module(found.name))


def _own_rules(project: Project) -> Iterator[tuple[str, list[Rule]]]:
    for entry in metadata.entry_points(group=ENTRY_POINT_GROUP):
        origin = f"the entry point `{entry.name} = {entry.value}`"
        with _loading(origin):
            loaded = entry.load()
            rules = [loaded] if isinstance(loaded, Rule) else list(_rules_under(loaded))
        yield origin, rules
    for index, path in enumerate(dict.fromkeys(project.settings.rule_paths)):
        origin = f"`{path}` in `rule-paths`"
        if not (project.folder / path).is_dir():
            raise StacklintError(f"{origin} is not a folder")
        with _loading(origin):
            rules = list(_rules_under(_as_package(project.folder / path, f"{FOLDER_PACKAGE}_{index}")))
        yield origin, rules


def _as_package(folder: Path, name: str) -> ModuleType:
    """The folder as a package with a name of ours, so that its files shadow nothing and can import each other."""
    for stale in [each for each in sys.modules if each.partition(".")[0] == name]:
        del sys.modules[stale]
    importlib.invalidate_caches()
    spec = importlib.machinery.ModuleSpec(name, None, is_package=True)
    spec.submodule_search_locations = [str(folder)]
    package = sys.modules[name] = importlib.util.module_from_spec(spec)
    return package


@contextlib.contextmanager
def _loading(origin: str) -> Iterator[None]:
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
        where = f" ({shown(frames[-1].filename)}, line {frames[-1].lineno})" if frames else ""
        raise StacklintError(f"cannot load {origin}: {type(error).__name__}: {error}{where}") from error
