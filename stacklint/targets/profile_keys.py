"""The keys under which a project registers harness profiles, read without running any of it."""

import ast
import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from stacklint.paths import shown
from stacklint.snapshot import Profiles, Source
from stacklint.syntax.factories import REGISTER_PROFILE
from stacklint.syntax.files import UnreadableSource, read_source
from stacklint.syntax.scopes import last_name
from stacklint.syntax.values import Codebase
from stacklint.targets.walk import project_files


@dataclass(frozen=True)
class OwnKey:
    key: str | None
    """None if only a run can tell."""
    path: str
    line: int
    is_loaded: bool = False


def own_keys(folder: Path, loaded: Profiles) -> list[OwnKey]:
    """Those that a run has registered, and those of the calls in the folder that it did not make."""
    calls = [(entry.key, site) for entry in loaded.harness for site in entry.call.sites[:1]]
    keys = [OwnKey(key, shown(site.path), site.line, is_loaded=True) for key, site in calls]
    made = {(each.path, each.line) for each in keys}
    written = (each for source in _registering(folder) for each in _keys_in(source))
    return list(dict.fromkeys([*keys, *(each for each in written if (each.path, each.line) not in made)]))


def _registering(folder: Path) -> Iterator[Source]:
    for file in project_files(folder):
        with contextlib.suppress(UnreadableSource):
            if file.suffix != ".json" and REGISTER_PROFILE in (source := read_source(str(file))).text:
                yield source


def _keys_in(source: Source) -> Iterator[OwnKey]:
    codebase = Codebase({source.path: source})
    for call in source.nodes:
        if isinstance(call, ast.Call) and last_name(call) == REGISTER_PROFILE:
            argument = codebase.value_of(source, call).argument("key", 0)
            keys: list[str | None] = [*argument.strings()] if argument else []
            yield from (OwnKey(key, shown(source.path), call.lineno) for key in keys or [None])
