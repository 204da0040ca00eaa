"""Phrases that messages share."""

import difflib
import json
import re
from collections.abc import Iterable, Mapping

MAX_LISTED = 8
_CONFLICT = re.compile(r"^(<{7}|={7}|>{7})", re.MULTILINE)
_UP_TO_SPACE = re.compile(r".+(?=\s)", re.DOTALL)
_UP_TO_PUNCTUATION = re.compile(r".*(\W(?=.)|\w(?=\W))", re.DOTALL)


def nearest(name: str, candidates: Iterable[str]) -> str | None:
    """The candidate that `name` is most likely a slip for."""
    by_folded = {candidate.casefold(): candidate for candidate in sorted(candidates)}
    matches = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.6)
    return by_folded[matches[0]] if matches else None


def did_you_mean(name: str, candidates: Iterable[str], otherwise: str) -> str:
    return f"did you mean `{guess}`?" if (guess := nearest(name, candidates)) else otherwise


def abridged(words: list[str], limit: int) -> list[str]:
    """At most `limit` words, of which the last counts the ones that are left out."""
    return words if len(words) <= limit else [*words[: limit - 1], f"{len(words) - limit + 1} more"]


def listed(names: Iterable[str], conjunction: str = "and", *, limit: int = MAX_LISTED) -> str:
    """`a`, `b` and `c`."""
    words = abridged([f"`{name}`" for name in names], limit)
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else "".join(words)


def shortened(text: str, limit: int) -> str:
    """At most `limit` characters, with an ellipsis for the rest. Only a word longer than that is ever split."""
    if len(text) <= limit:
        return text
    head = text[:limit]
    words = _UP_TO_SPACE.match(head)
    # A path or a URL may fill most of the room, and is then cut between its parts.
    kept = words if words and words.end() > limit // 2 else _UP_TO_PUNCTUATION.match(head)
    return f"{(kept[0] if kept else head[:-1]).rstrip()}…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def to_json(value: object) -> str:
    """JSON as a person or a chat template writes it. A string comes out as a literal of Python and of TOML too."""
    return json.dumps(value, ensure_ascii=False)


def main_library(versions: Mapping[str, str]) -> str:
    """The library and its release, such as `deepagents 0.7.32`. Empty if neither library was imported."""
    return next((f"{name} {versions[name]}" for name in ("deepagents", "langchain") if name in versions), "")


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def merge_conflict(file: str, text: str, command: str) -> str | None:
    """What to say of a generated file that holds the markers of one. `command` generates it."""
    if not (marker := _CONFLICT.search(text)):
        return None
    line = text.count("\n", 0, marker.start()) + 1
    return f"{file}:{line} holds a merge conflict; take either side, then run `{command}`"


def escaped(text: str) -> str:
    """For a comment in a file that we write, which a line break in the user's text would end."""
    return "".join(each if each.isprintable() else "?" for each in text)
