"""Claude gets a preamble on tool use, then each tool's JSON in a `<function>` tag."""

import importlib.util
import json
import re

from stacklint.snapshot import SentTool
from stacklint.tokens.counter import Counter, Shape
from stacklint.tokens.o200k import o200k

Version = tuple[int, int]

PER_TOOL = 2
NEW_TOKENIZER = (4, 7)
_VERSION = re.compile(r"claude-(?:[a-z]+-)?(\d)(?:[-.](\d)(?!\d))?")
_PREAMBLES: tuple[tuple[Version, str, int, int], ...] = (
    # From this version, for this size of model: with a free choice of tool, and with a forced one.
    ((5, 0), "sonnet", 354, 474),
    ((5, 0), "", 286, 406),
    ((4, 8), "", 290, 410),
    ((4, 7), "", 675, 804),
    ((4, 6), "", 497, 589),
    ((4, 5), "", 496, 588),
    ((0, 0), "haiku", 264, 355),
    ((0, 0), "", 313, 315),
)


class AnthropicCounter(Counter):
    def __init__(self, model: str) -> None:
        match = _VERSION.search(model)
        self._model = model
        self._version: Version = (int(match[1]), int(match[2] or 0)) if match else _PREAMBLES[0][0]
        self._has_ctok = importlib.util.find_spec("ctok") is not None
        self.method = "anthropic-ctok" if self._has_ctok else "anthropic-o200k"
        self.accuracy = ""

    def text(self, text: str) -> int:
        is_new = self._version >= NEW_TOKENIZER
        if not text:
            return 0
        if self._has_ctok:
            from ctok import token_count

            vocabulary = "4.7" if is_new else "3.0"
            return int(token_count(text, vocabulary) - token_count("a", vocabulary) + 1)
        return round(o200k(text) * 1.10 * (1.35 if is_new else 1))

    def tool(self, tool: SentTool) -> int:
        function = {"description": tool.description, "name": tool.name, "parameters": tool.parameters}
        return PER_TOOL + self.text(f"<function>{json.dumps(function, ensure_ascii=False)}</function>\n")

    def overhead(self, shape: Shape) -> int:
        frame = 6 if self._version >= (4, 8) else 11 if self._version >= NEW_TOKENIZER else 7
        if not shape.has_tools:
            return frame
        free, forced = next(
            sizes for since, size, *sizes in _PREAMBLES if self._version >= since and size in self._model
        )
        return frame + (forced if shape.forces_tool else free)
