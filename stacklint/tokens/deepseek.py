"""DeepSeek gets instructions on tool use after the system prompt, then a line of JSON for each tool."""

import re
from dataclasses import dataclass

from stacklint.snapshot import SentTool
from stacklint.tokens import vocabularies
from stacklint.tokens.counter import NO_BILL, Schema, Shape, function_of
from stacklint.tokens.templated import TemplatedCounter
from stacklint.wording import to_json

PER_USER_MESSAGE = 3
RESPONSE_HEADER = 15


@dataclass(frozen=True)
class _DeepSeekTemplate:
    """Sizes in tokens."""

    tools: int
    """The text around the tools."""
    system_marker: int = 0
    effort: int = 0
    """The instruction that opens the prompt in thinking mode, at the default effort."""
    forced_call: int = 0
    """The opening of a call, which is written for a model that must make one."""


_V3_2 = _DeepSeekTemplate(tools=246)
_V4 = _DeepSeekTemplate(tools=221, effort=79, forced_call=7)
_V4_1 = _DeepSeekTemplate(tools=211, system_marker=1, effort=25, forced_call=5)
_OTHER_VOCABULARY = re.compile(r"distill|coder|ocr|-vl|v2|(?<![\da])\d\d?b\b")
_ALIAS = re.compile(r"deepseek-(chat|reasoner)")
"""The names that chose the mode, and were retired before thinking had an instruction."""


def is_deepseek(name: str) -> bool:
    """The small models that bear the name are Qwen or Llama underneath, or older than this vocabulary."""
    return not _OTHER_VOCABULARY.search(name)


class DeepSeekCounter(TemplatedCounter):
    def __init__(self, name: str) -> None:
        self._is_alias = bool(_ALIAS.match(name))
        if re.search(r"v3|r1", name):
            self._template = _V3_2
        else:
            self._template = _V4 if self._is_alias or re.search(r"v4(?![-.p_]1\b)", name) else _V4_1
        super().__init__(
            "DeepSeek",
            vocabularies.deepseek(),
            record="within 1% of 9 in 10 recorded bills" if self._template is _V4 and not self._is_alias else NO_BILL,
            stand_in_error="up to 7% off",
        )

    def tool(self, tool: SentTool) -> int:
        return self.text(f"{to_json(function_of(tool))}\n")

    def overhead(self, shape: Shape) -> int:
        template, is_forced = self._template, shape.has_tools and shape.forces_tool
        # DeepSeek refuses a forced call in thinking mode.
        thinks = shape.thinking is not False and not is_forced and not self._is_alias
        answers = shape.messages // 2
        return (
            (1 + PER_USER_MESSAGE * (shape.messages - answers) + answers)
            + template.system_marker * (shape.has_system or shape.has_tools or thinks)
            + template.effort * thinks
            + (template.tools + (not shape.has_system)) * shape.has_tools
            + template.forced_call * is_forced
        )

    def response_schema(self, schema: Schema) -> int:
        return RESPONSE_HEADER + self.text(to_json(schema))
