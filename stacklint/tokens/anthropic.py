"""Claude gets a preamble on tool use, then each tool's JSON in a `<function>` tag."""

import functools
import importlib.util
import os
import re

from stacklint.snapshot import SentTool
from stacklint.tokens.claude_estimate import estimated
from stacklint.tokens.counter import CacheRules, Schema, Shape, TokenCounter
from stacklint.wording import to_json

Version = tuple[int, int]

HAS_CTOK = importlib.util.find_spec("ctok") is not None
"""The reconstruction of Claude's tokenizer needs Python 3.12."""
NEW_TOKENIZER = (4, 7)
NEWEST = (5, 0)
PER_TOOL = 1
PER_FURTHER_MESSAGE = 4
RESPONSE_PREAMBLE = 126
LOOK_BACK = 20
_CONTEXT = 200

_VERSION = re.compile(r"claude-(?:[a-z]+-)?(\d)(?:[-.](\d)(?!\d))?")
_PREAMBLES: tuple[tuple[Version, str, int, int], ...] = (
    # From this version, for models with this word: Anthropic's figure for a free choice of tool, and a forced one.
    ((5, 0), "sonnet", 354, 474),
    ((5, 0), "", 286, 406),
    ((4, 8), "", 290, 410),
    ((4, 7), "", 675, 804),
    ((4, 6), "", 497, 589),
    ((4, 5), "", 496, 588),
    ((0, 0), "haiku", 264, 355),
    ((0, 0), "", 313, 315),
)
_SHORTEST_CACHED: tuple[tuple[Version, str, int], ...] = (
    # From this version, for models with this word.
    ((5, 5), "", 512),
    ((5, 0), "sonnet", 1_024),
    ((5, 0), "", 512),
    ((4, 8), "opus", 1_024),
    ((4, 7), "opus", 2_048),
    ((4, 5), "opus", 4_096),
    ((4, 5), "haiku", 4_096),
    ((0, 0), "haiku", 2_048),
    ((0, 0), "", 1_024),
)


class AnthropicCounter(TokenCounter):
    def __init__(self, model: str) -> None:
        match = _VERSION.search(model)
        self._model = model
        self._version: Version = (int(match[1]), int(match[2] or 0)) if match else NEWEST
        self.cache = CacheRules(
            tools_first=True, shortest=_shortest_cached(model, self._version), needs_marks=True, look_back=LOOK_BACK
        )
        self.searches_tools = self._version >= (4, 5)
        self.method = "anthropic-ctok" if HAS_CTOK else "anthropic-o200k"
        self.accuracy = (
            "Anthropic's rendering, Claude's tokenizer; within 1% of 9 in 10 recorded bills"
            if HAS_CTOK
            else "Anthropic's rendering, a stand-in tokenizer; within 2% of 9 in 10 recorded bills"
        )
        if self._version > NEW_TOKENIZER:
            self.accuracy += ", though none is of this model with tools"

    def text(self, text: str) -> int:
        if not text:
            return 0
        is_new = self._version >= NEW_TOKENIZER
        return with_ctok(text, "4.7" if is_new else "3.0") if HAS_CTOK else estimated(text, is_new=is_new)

    def tool(self, tool: SentTool) -> int:
        described = {"description": tool.description} if tool.description else {}
        function = to_json({**described, "name": tool.name, "parameters": tool.parameters})
        return PER_TOOL + self.text(f"<function>{function}</function>\n")

    def overhead(self, shape: Shape) -> int:
        frame = 6 if self._version > NEW_TOKENIZER else 11 if self._version == NEW_TOKENIZER else 7
        frame += PER_FURTHER_MESSAGE * max(shape.messages - 1, 0)
        return frame + (self._preamble(shape.forces_tool) if shape.has_tools else 0)

    def saved(self, before: str, after: str) -> int:
        return super().saved(*_around_difference(before, after)) if HAS_CTOK else super().saved(before, after)

    def before_loading(self, tool: SentTool) -> None:
        return None

    def response_schema(self, schema: Schema) -> int:
        return RESPONSE_PREAMBLE + self.text(to_json(schema))

    def _preamble(self, forces_tool: bool) -> int:
        free, forced = next(row[2:] for row in _PREAMBLES if self._version >= row[0] and row[1] in self._model)
        return PER_TOOL + (forced if forces_tool else free)


def _shortest_cached(model: str, version: Version) -> int:
    if "mythos-preview" in model:
        return 2_048
    return next(tokens for since, word, tokens in _SHORTEST_CACHED if version >= since and word in model)


@functools.lru_cache(maxsize=1024)  # ctok is pure Python, and subagents repeat their parent's tools.
def with_ctok(text: str, vocabulary: str) -> int:
    """ctok counts a whole message, so the frame around a text of one token is taken off."""
    from ctok import token_count

    return int(token_count(text, vocabulary) - token_count("a", vocabulary) + 1)


def _around_difference(before: str, after: str) -> tuple[str, str]:
    """ctok is slow, and the text far from a change costs the same in both."""
    head = len(os.path.commonprefix([before, after]))
    tail = len(os.path.commonprefix([before[head:][::-1], after[head:][::-1]]))
    start, spare = max(head - _CONTEXT, 0), max(tail - _CONTEXT, 0)
    return before[start : len(before) - spare], after[start : len(after) - spare]
