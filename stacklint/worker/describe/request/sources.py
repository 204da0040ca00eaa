"""Finds one author's text within another's."""

import os
import re
import sys
from collections.abc import Iterator

from stacklint.snapshot import USER, PromptPart

FEWEST_WORDS = 5
"""Fewer may stand in two prompts by chance."""
_WORD = re.compile(r"&#?\w+;|\\[nrt]|(\w+)")


def with_stock_prompt(given: str) -> list[PromptPart]:
    """The user's `system_prompt`, which may be that of deepagents' own subagent, or hold it."""
    spec = getattr(sys.modules.get("deepagents.middleware.subagents"), "GENERAL_PURPOSE_SUBAGENT", {})
    before, stock, after = given.partition(spec["system_prompt"]) if spec else (given, "", "")
    parts = (PromptPart(USER, before), PromptPart("library", stock), PromptPart(USER, after))
    return [part for part in parts if part.text]


def with_survivors(old: list[PromptPart], new: PromptPart) -> Iterator[PromptPart]:
    """`new`, in which an old part that was only escaped, indented or reflowed keeps its source."""
    text = new.text
    for part in old:
        own, found = _words(part.text), _words(text)
        sought, joined = (f" {' '.join(word[0] for word in words)} " for words in (own, found))
        if len(own) < FEWEST_WORDS or (at := joined.find(sought)) < 0:
            continue
        first = joined.count(" ", 0, at)
        start, end = found[first].start(), found[first + len(own) - 1].end()
        start -= len(os.path.commonprefix([part.text[: own[0].start()][::-1], text[:start][::-1]]))
        end += len(os.path.commonprefix([part.text[own[-1].end() :], text[end:]]))
        yield from (PromptPart(new.source, text[:start]), PromptPart(part.source, text[start:end]))
        text = text[end:]
    yield PromptPart(new.source, text)


def _words(text: str) -> list[re.Match[str]]:
    return [match for match in _WORD.finditer(text) if match[1]]
