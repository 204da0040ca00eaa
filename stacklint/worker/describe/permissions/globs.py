"""Example paths for a glob, with which the library's own matcher can compare two patterns."""

import functools
import itertools
import re
import string
from collections.abc import Iterator

MAX_ALTERNATIVES = 64

_WILDCARD = re.compile(r"((?<=/)\*\*(?:/|$)|\*+|\?|\[[!^]?\]?(?:\[:\w+:\]|[^\]/])*\]|\\.)")
_CHARACTERS = string.ascii_letters + string.digits + "_-. é"
_NAMES = ("example", "Z", "7 unlike-any_other.Name", "")
_DEPTHS = ("example", "Z", "/".join("q7WeRtYu1oP"), "7 unlike/any_other.Name")


def is_glob(pattern: str) -> bool:
    return any(character in pattern for character in "*?[{")


def anchor(pattern: str) -> str:
    """The leading part of a pattern that has no wildcard."""
    return "/".join(itertools.takewhile(lambda part: not is_glob(part), pattern.split("/"))) or "/"


def alternatives_of(pattern: str) -> list[str] | None:
    """The pattern with its braces expanded. None if that gives too many."""
    import bracex

    try:
        return bracex.expand(pattern, keep_escapes=True, limit=MAX_ALTERNATIVES)
    except bracex.ExpansionLimitException:
        return None


@functools.cache
def candidates(pattern: str) -> tuple[str, ...]:
    """Paths that fill each wildcard in very different ways, the most readable first. Not all need match."""
    paths = dict.fromkeys(path for alternative in alternatives_of(pattern) or () for path in _filled(alternative))
    # The file tools normalise a path before they check it.
    return tuple(path for path in paths if {"", ".", ".."}.isdisjoint(path.split("/")[1:]))


def _filled(pattern: str) -> Iterator[str]:
    """The first filling of every wildcard, and then each other filling of one wildcard at a time."""
    pieces = _WILDCARD.split(pattern)
    choices = [_fillings(piece) if index % 2 else (piece,) for index, piece in enumerate(pieces)]
    first = [fillings[0] for fillings in choices]
    for index, fillings in enumerate(choices):
        for filling in fillings:
            yield "".join([*first[:index], filling, *first[index + 1 :]])


def _fillings(wildcard: str) -> tuple[str, ...]:
    from wcmatch import fnmatch

    if wildcard == "**/":
        return ("", *(f"{folders}/" for folders in _DEPTHS))
    if wildcard.startswith("*"):
        return (*_DEPTHS, "") if wildcard == "**" else _NAMES
    if wildcard.startswith("\\"):
        return (wildcard[1],)
    matching = fnmatch.filter(list(_CHARACTERS), wildcard, flags=fnmatch.CASE | fnmatch.DOTMATCH)
    return tuple(matching) or (wildcard,)
