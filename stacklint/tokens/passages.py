"""Stretches of a prompt: its sections, and the text that stands in it twice."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

SHORTEST_REPEAT = 80
"""A length in bytes of UTF-8, which follow tokens across scripts more closely than characters do."""

_FENCED = re.compile(r"^[ \t]*(`{3,}|~{3,})[^\n`]*\n.*?(?:^[ \t]*\1[`~]*[ \t\r]*$|\Z)", re.MULTILINE | re.DOTALL)
_TITLES = (
    r"【[^】\n]+】",
    r"[一二三四五六七八九十]+、.+",
    r"\*\*[^*\n]+\*\*",
    r"[A-Z][A-Z &/-]{3,}",
    r"[^\W\d_][\w /-]{1,30}[:：]",
)
"""Lines that stand for a heading in plain text."""
_HEADINGS = (
    # Each in the group `level` has a mark that grows as the heading gets deeper.
    re.compile(r"^[ \t]*(?P<level>#{1,6})[ \t]+\S.*", re.MULTILINE),
    re.compile(r"^(?P<level>[ \t]*)<[^\W\d][\w-]*(?: [^<>\n]*)?>[ \t\r]*$", re.MULTILINE),
    re.compile(rf"^(?P<level>[ \t]*)(?:{'|'.join(_TITLES)})[:：]?[ \t\r]*$", re.MULTILINE),
)
_SENTENCE = re.compile(r"\S(?:[^\n。！？.!?]|[.!?](?=\S))*+[。！？.!?]*\s*")
_LAST_TAG = re.compile(r"</([\w-]+)>\s*\Z")
_BULLET = re.compile(r"^(?:[-*•]|\d+[.)、])\s*")


@dataclass(frozen=True)
class PromptSpan:
    start: int
    end: int
    home: str
    """Where the user finds it."""

    def of(self, prompt: str) -> str:
        return prompt[self.start : self.end]


@dataclass(frozen=True)
class Repeat:
    copies: tuple[PromptSpan, ...]
    """The copies that can go."""
    original: str
    """The home of the one that stays."""


def sections(prompt: str, within: PromptSpan) -> Iterator[PromptSpan]:
    """The sections at the highest level that has several headings, each with its subsections."""
    text = _without_code(within.of(prompt))
    for pattern in _HEADINGS:
        headings = [(len(match["level"]), match.start(), match[0].strip()) for match in pattern.finditer(text)]
        levels = sorted(level for level, _, _ in headings)
        level = next((level for level in levels if levels.count(level) > 1), max(levels, default=0))
        tops = [heading for heading in headings if heading[0] <= level]
        if not any(text[:start].strip() for _, start, _ in tops):
            continue
        end = 0
        for (_, start, heading), following in zip(tops, [*(top[1] for top in tops[1:]), len(text)], strict=True):
            if start >= end:
                end = _end_of_element(text, heading, start) or _before_outer_tags(text, start, following)
                yield replace(within, start=within.start + start, end=within.start + end)
        return


def repeats(prompt: str, editable: Sequence[PromptSpan], fixed: Iterable[tuple[str, str]]) -> list[Repeat]:
    """Runs of sentences that stand earlier in `editable`, or anywhere in a `fixed` text, which comes with its home."""
    homes = {_gist(sentence): home for home, text in fixed for sentence in _SENTENCE.findall(text)}
    runs: list[tuple[PromptSpan, str]] = []
    for within in editable:
        for match in _SENTENCE.finditer(_without_code(within.of(prompt))):
            gist, start, end = _gist(match[0]), within.start + match.start(), within.start + match.end()
            if gist not in homes or "\0" in gist:
                homes[gist] = within.home
            elif runs and runs[-1][0].end == start and runs[-1][0].home == within.home:
                runs[-1] = replace(runs[-1][0], end=end), runs[-1][1]
            else:
                runs.append((PromptSpan(start, end, within.home), homes[gist]))
    alike: dict[str, list[tuple[PromptSpan, str]]] = {}
    for run, home in runs:
        alike.setdefault(_gist(run.of(prompt)), []).append((run, home))
    return [
        Repeat(tuple(run for run, _ in found), found[0][1])
        for gist, found in alike.items()
        if size(" ".join(re.findall(r"\w+", gist))) >= SHORTEST_REPEAT
    ]


def size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _end_of_element(text: str, heading: str, start: int) -> int | None:
    tag = re.match(r"<([\w-]+)", heading)
    closing = tag and re.compile(rf"</{tag[1]}>\s*").search(text, start)
    return closing.end() if closing else None


def _before_outer_tags(text: str, start: int, end: int) -> int:
    """The end of a section, without the tags that close what was opened before it."""
    while (tag := _LAST_TAG.search(text, start, end)) and f"<{tag[1]}" not in text[start : tag.start()]:
        end = tag.start()
    return end


def _without_code(text: str) -> str:
    """The text with its code blocks blanked. A comment there is no heading, and examples repeat lines for a reason."""
    return _FENCED.sub(lambda block: "\0" * len(block[0]), text)


def _gist(text: str) -> str:
    return _BULLET.sub("", " ".join(text.casefold().split()))
