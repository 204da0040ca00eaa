"""Mistral gets one JSON list of tools between two control tokens."""

import re

from stacklint.snapshot import SentTool
from stacklint.tokens import vocabularies
from stacklint.tokens.counter import Shape, function_of
from stacklint.tokens.templated import TemplatedCounter
from stacklint.wording import to_json

MARKERS = 2
"""The control tokens that open and close each block."""
SETTINGS = MARKERS + 10
"""A model that can reason is told its effort, even if that is none."""
_BEFORE_TEKKEN = re.compile(
    r"^mistral(:|$)|\b(7|22)b\b|mixtral|tiny|large.*24(02|07|11)|2312|2402|2405|mamba|pixtral-large"
)
_WITH_SETTINGS = re.compile(
    r"^(mistral-(small|medium)|magistral-small)-latest|-2[6-9]\d\d\b|medium-3[-.]5|-[4-9]\b(?!\.\db)"
)


def has_tekken(name: str) -> bool:
    """The older models have a SentencePiece vocabulary."""
    return not _BEFORE_TEKKEN.search(name)


class MistralCounter(TemplatedCounter):
    def __init__(self, name: str) -> None:
        self._has_settings = bool(_WITH_SETTINGS.search(name))
        super().__init__(
            "Mistral",
            vocabularies.tekken(),
            record="within 3% of 9 in 10 recorded bills",
            stand_in_error="up to 6% off, and 25% low on Chinese",
        )

    def tool(self, tool: SentTool) -> int:
        """The space and the comma stand for the brackets of the list too."""
        return self.text(f" {to_json({'type': 'function', 'function': function_of(tool)})},")

    def overhead(self, shape: Shape) -> int:
        answers = shape.messages // 2
        blocks = shape.has_system + shape.has_tools + shape.messages - answers
        return 1 + MARKERS * blocks + answers + SETTINGS * self._has_settings
