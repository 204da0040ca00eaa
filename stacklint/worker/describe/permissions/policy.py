"""A list of file permissions, asked through the matcher of the installed deepagents."""

import functools
import sys
import typing
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from stacklint.snapshot import Place
from stacklint.snapshot.catalogue import FILE_TOOLS
from stacklint.snapshot.safety import Pattern, Permission
from stacklint.worker.describe.permissions import globs
from stacklint.worker.describe.values import strings
from stacklint.worker.library import names
from stacklint.worker.spy.creations import place_of


def _library(name: str) -> Any:
    return getattr(sys.modules.get("deepagents.middleware.filesystem"), name, None)


def known_operations() -> tuple[str, ...]:
    return typing.get_args(_library("FilesystemOperation"))


def known_modes() -> tuple[str, ...]:
    return typing.get_args(getattr(_library("FilesystemPermission"), "__annotations__", {}).get("mode"))


@functools.cache
def matches(pattern: str, path: str) -> bool:
    rule = SimpleNamespace(operations=["read"], paths=[pattern], mode="deny")
    return bool(names.PERMISSION_MATCHER.get()([rule], "read", path) == "deny")


def matches_with_dots(pattern: str, path: str) -> bool:
    """What `matches` would say if wildcards did not skip names that start with a dot."""
    from wcmatch import glob

    return glob.globmatch(path, pattern, flags=names.GLOB_FLAGS.get() | glob.DOTGLOB)


def examples(pattern: str) -> list[str]:
    return [path for path in globs.candidates(pattern) if matches(pattern, path)]


def covers(wide: str, narrow: str) -> bool:
    paths = examples(narrow)
    return bool(paths) and all(matches(wide, path) for path in paths)


@dataclass(frozen=True)
class PermissionEntry:
    """One pattern, and the operations for which the library consults it."""

    pattern: Pattern
    operations: tuple[str, ...]

    @property
    def text(self) -> str:
        return self.pattern.text

    @property
    def mode(self) -> str:
        return self.pattern.rule.mode


class PermissionList:
    def __init__(self, rules: Sequence[Any], listed: Place) -> None:
        self.permissions = tuple(
            _describe(rule, place_of(rule, listed.item(index))) for index, rule in enumerate(rules)
        )
        self.entries = [
            PermissionEntry(
                Pattern(permission, text), tuple(name for name in FILE_TOOLS if name in (rule.operations or ()))
            )
            for rule, permission in zip(rules, self.permissions, strict=True)
            for text in dict.fromkeys(permission.paths)
        ]

    def restrictions(self) -> Iterator[PermissionEntry]:
        return (entry for entry in self.entries if entry.pattern.rule.restricts)

    def decider(self, operation: str, path: str, *, with_dots: bool = False) -> PermissionEntry | None:
        """The first entry that matches, which is the one that counts."""
        test = matches_with_dots if with_dots else matches
        return next((entry for entry in self.entries if operation in entry.operations and test(entry.text, path)), None)

    def outcome(self, operation: str, path: str) -> str:
        decider = self.decider(operation, path)
        return decider.mode if decider and decider.pattern.rule.restricts else "allow"


def words(value: Any) -> tuple[str, ...]:
    """Like `strings`, but a member of a string enum gives the text that it equals."""
    if isinstance(value, list | tuple):
        return tuple(word(entry) for entry in value)
    return (word(value),) if isinstance(value, str) else strings(value)


def word(value: Any) -> str:
    if isinstance(value, str):
        return str.__str__(value)
    return f"<function {value.__name__}>" if callable(value) and hasattr(value, "__name__") else str(value)


def _describe(rule: Any, place: Place) -> Permission:
    operations, known = words(rule.operations), known_operations()
    # The library tests with `in`, so a bare string works by substring.
    works_as_text = isinstance(rule.operations, str) and any(name in rule.operations for name in known)
    unknown = () if works_as_text or not known else tuple(name for name in operations if name not in known)
    return Permission(operations, words(rule.paths), word(rule.mode), place, unknown)
