"""Adding keys to the text of a `pyproject.toml`, by insertion alone.

TOML has many ways to spell a table. So each place where the keys might go is tried, and the first is taken after which
the file parses to exactly what it held and the new keys. Every other byte stays, which a round trip does not promise.
"""

import contextlib
import copy
import re
import tomllib
from collections.abc import Iterator, Mapping
from typing import Any

import tomlkit

from stacklint.errors import StacklintError
from stacklint.settings import SETTINGS_FILE

MAX_INLINE_LIST = 80

Keys = tuple[str, ...]
TABLE: Keys = ("tool", "stacklint")

_BOM = "\ufeff"


def parsed(text: str) -> dict[str, Any]:
    return tomllib.loads(text.removeprefix(_BOM), parse_float=str)  # As floats, two `nan` would differ.


def held_at(text: str, path: Keys) -> dict[str, Any]:
    return _table(parsed(text), path)


def with_keys(text: str, path: Keys, values: Mapping[str, Any]) -> str:
    """A key that the table already has keeps its value."""
    expected = copy.deepcopy(parsed(text))
    table = _table(expected, path)
    if not (new := {key: value for key, value in values.items() if key not in table}):
        return text
    table |= new
    newline = "\r\n" if "\r\n" in text else "\n"
    for position, insertion in _insertions(text, path, new):
        changed = text[:position] + insertion.replace("\n", newline) + text[position:]
        with contextlib.suppress(tomllib.TOMLDecodeError):
            if parsed(changed) == expected:
                return changed
    raise StacklintError(f"cannot add `{'`, `'.join(new)}` to [{_dotted(path)}] in {SETTINGS_FILE}; add it yourself")


def _table(document: dict[str, Any], path: Keys) -> dict[str, Any]:
    for depth, key in enumerate(path, 1):
        if not isinstance(document := document.setdefault(key, {}), dict):
            raise StacklintError(f"{SETTINGS_FILE}: `{_dotted(path[:depth])}` is not a table")
    return document


def _insertions(text: str, path: Keys, values: Mapping[str, Any]) -> Iterator[tuple[int, str]]:
    def pairs(depth: int, *, is_inline: bool = False) -> list[str]:
        return [f"{_dotted((*path[depth:], key))} = {_value(each, is_inline)}" for key, each in values.items()]

    def lines(depth: int) -> str:
        return "".join(f"{pair}\n" for pair in pairs(depth))

    start = int(text.startswith(_BOM))
    ending = "" if text.endswith("\n") or len(text) == start else "\n"
    gap = "\n" if len(text) > start else ""
    yield len(text), f"{ending}{gap}[{_dotted(path)}]\n{lines(len(path))}"
    depths = range(len(path), -1, -1)
    for line in re.compile(rf"[^\n{_BOM}]+\n?").finditer(text):
        if "stacklint" not in line[0] and not re.match(r"\s*\[?\s*['\"]?tool['\"]?\s*[]=]", line[0]):
            continue
        for depth in depths:
            if line[0].lstrip().startswith("["):
                yield line.end(), ("" if line[0].endswith("\n") else "\n") + lines(depth)
            else:
                yield line.start(), lines(depth)
    for brace in re.finditer(r"\{", text):
        for inline in (", ".join(pairs(depth, is_inline=True)) for depth in depths):
            yield from ((brace.end(), f" {inline}{separator}") for separator in (",", " "))


def _dotted(path: Keys) -> str:
    return ".".join(tomlkit.key(part).as_string() for part in path)


def _value(value: Any, is_inline: bool) -> str:
    item = tomlkit.inline_table() if isinstance(value, dict) else tomlkit.item(value)
    if isinstance(item, tomlkit.items.InlineTable):
        item.update(value)
    if isinstance(item, tomlkit.items.Array):
        item.multiline(not is_inline and len(item.as_string()) > MAX_INLINE_LIST)
    return item.as_string()
