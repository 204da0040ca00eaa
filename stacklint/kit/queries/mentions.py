"""Finding the names of tools in prose. A backticked word is often no tool, so the wording must say that it is one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_SENTENCE_END = re.compile(r"(?<=[.!?;])\s|[\n。；！]")
_NAME = re.compile(r"(?<![A-Za-z0-9_./{$-])[A-Za-z][A-Za-z0-9_]*(?:-[A-Za-z0-9_]+)*(?![A-Za-z0-9_/}]|\.[a-z])")
_CALLED_A_TOOL = re.compile(
    r"""[`'"*]*(?:\(\))?[`'"*]*\s*(?:tool\b(?![ -]?(?:calls?|results?|outputs?|names?)\b)|工具)"""
)
_TOOL_CALLED = re.compile(r"""(?:\b(?:the|your|a) tool(?: named| called)?|工具)\s*[`'"]$""", re.IGNORECASE)
_ORDERED = re.compile(
    r"""(?:\b(?:use|using|call|calling|invoke|run|with|via)|调用|使用|用)\s*(?:the\s+|your\s+)?[`'"*]*$""",
    re.IGNORECASE,
)
_BY_ANOTHER = re.compile(
    r"\b(?:(?<!you )(?:can|will|may|should|must)|which|who|it|they|has|have|(?:ask|tell)\b.* to)\b", re.IGNORECASE
)
_DISCLAIMED_BEFORE = re.compile(
    r"\b(?:not|never|no|without|cannot|avoid|instead of|rather than)\b[^,:]*$|n't\b[^,:]*$|[不没勿禁][^，：]*$",
    re.IGNORECASE,
)
_DISCLAIMED = re.compile(
    r"\b(?:if|when|where)\b.*\b(?:available|have|present|exists?|enabled|offered|provided)\b"
    r"|\b(?:unavailable|not available|disabled|removed|no longer|does not exist|doesn't exist)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Mention:
    name: str
    line: int
    sentence: str
    as_tool: bool
    """The text calls it a tool, and it is marked as a name: by quotes, or by an underscore."""
    before_tool: bool
    """The word "tool" follows it."""
    ordered: bool
    """The text says to use or call it."""
    by_another: bool
    """The sentence may tell what someone other than the reader does with it."""


def mentions(text: str) -> Iterator[Mention]:
    """Every word that could be a tool's name, except where the text forbids it or allows for its absence."""
    for number, line in enumerate(text.split("\n"), 1):
        for sentence in _SENTENCE_END.split(line):
            if "_" not in sentence and not re.search("tool|工具|`", sentence):
                continue
            if not _DISCLAIMED.search(sentence[:1000]):
                yield from _in_sentence(sentence, number)


def _in_sentence(sentence: str, line: int) -> Iterator[Mention]:
    for match in _NAME.finditer(sentence):
        before = sentence[max(match.start() - 80, 0) : match.start()]
        if _DISCLAIMED_BEFORE.search(before):
            continue
        before_tool = bool(_CALLED_A_TOOL.match(sentence, match.end()))
        is_marked = "_" in match[0] or before.endswith("`")
        as_tool = is_marked and (before_tool or bool(_TOOL_CALLED.search(before)))
        ordered, by_another = bool(_ORDERED.search(before)), bool(_BY_ANOTHER.search(before))
        yield Mention(match[0], line, sentence.strip(), as_tool, before_tool, ordered, by_another)
