"""Who wrote which part of the system prompt."""

import os

from stacklint.snapshot import PromptPart
from stacklint.worker.describe.request.sources import with_stock_prompt, with_survivors


def initial_parts(text: str, user: str | None, base: str | None, suffix: str | None) -> list[PromptPart]:
    """Split the prompt that `create_agent` got. The blank lines between two parts go to the second."""
    head, tail = list[PromptPart](), []
    if user and text.startswith(user):
        head += with_stock_prompt(user)
        text = text.removeprefix(user)
    if suffix and text.endswith(suffix):
        rest = text.removesuffix(suffix).removesuffix("\n\n")
        tail.append(PromptPart("profile suffix", text[len(rest) :]))
        text = rest
    middle = [PromptPart("profile base" if base and base in text else "library", text)] if text else []
    return [*head, *middle, *tail]


def rewritten(parts: list[PromptPart], text: str, author: str) -> list[PromptPart]:
    """The parts after `author` changed the prompt to `text`. What survives keeps its source."""
    old = "".join(part.text for part in parts)
    if old and (start := text.find(old)) >= 0:
        result = [PromptPart(author, text[:start]), *parts, PromptPart(author, text[start + len(old) :])]
    else:
        head = _whole_lines(os.path.commonprefix([old, text]))
        tail = _whole_lines(os.path.commonprefix([old[head:][::-1], text[head:][::-1]]))
        middle = PromptPart(author, text[head : len(text) - tail])
        kept = with_survivors(_slice(parts, head, len(old) - tail), middle)
        result = [*_slice(parts, 0, head), *kept, *_slice(parts, len(old) - tail, len(old))]
    return [part for part in result if part.text]


def _whole_lines(common: str) -> int:
    """Two prompts that both begin with "You are" have nothing in common."""
    return common.rfind("\n") + 1


def _slice(parts: list[PromptPart], start: int, end: int) -> list[PromptPart]:
    kept, offset = [], 0
    for part in parts:
        kept.append(PromptPart(part.source, part.text[max(start - offset, 0) : max(end - offset, 0)]))
        offset += len(part.text)
    return kept
