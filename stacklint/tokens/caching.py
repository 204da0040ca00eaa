"""How much of each request in a conversation the provider's cache can supply."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from stacklint.snapshot import SentTool
from stacklint.snapshot.rehearsal import Block, Prefix, Sent
from stacklint.tokens.counter import CacheRules, Shape, TokenCounter
from stacklint.tokens.models import counter_for


@dataclass(frozen=True)
class Piece:
    """A tool or a block. Two are equal if the model reads the same."""

    part: Prefix
    label: str
    text: str
    tokens: int = field(compare=False)
    marked: bool = field(default=False, compare=False)


Asked = tuple[Sent, Sequence[Piece]]


def pieces_of(sent: Sent, counter: TokenCounter, thinking: bool | None, schema_tokens: int) -> list[Piece]:
    """A request's pieces, in the order in which the model reads them. Framing goes to the piece that follows it."""

    def frame(messages: int) -> int:
        return counter.overhead(Shape(bool(sent.system), bool(sent.tools), sent.forces_tool, messages, thinking))

    tools = [_tool(shown, counter, sent) for tool in sent.tools if (shown := counter.shown(tool))]
    prompt = [Piece("prompt", "", block.text, counter.text(block.text), block.cached) for block in sent.system]
    pieces = [
        Piece("model", sent.model, "", frame(0) + schema_tokens),
        *(tools + prompt if counter.cache.tools_first else prompt + tools),
    ]
    for number, message in enumerate(sent.messages):
        framing = frame(number + 1) - frame(number)
        for block in message.blocks:
            label = f"{message.role} {block.kind} {block.call_id} {block.tool}"
            pieces.append(Piece("messages", label, block.text, framing + _block(block, counter), block.cached))
            framing = 0
    return pieces


def first_difference(earlier: Sequence[Piece], later: Sequence[Piece]) -> int:
    shared = min(len(earlier), len(later))
    return next((index for index in range(shared) if earlier[index] != later[index]), shared)


def for_model(sent: Sent, model: str, counter: TokenCounter) -> Sent:
    """The request for another model. Marks do not carry over between providers, so it gets that one's usual marks."""
    if type(counter_for(model)) is type(counter_for(sent.model)):
        return replace(sent, model=model)
    is_marked = counter.cache.needs_marks and not counter.cache.marks_the_end
    system = tuple(replace(each, cached=is_marked and each is sent.system[-1]) for each in sent.system)
    messages = tuple(
        replace(message, blocks=tuple(replace(each, cached=False) for each in message.blocks))
        for message in sent.messages
    )
    tools = tuple(tool.name for tool in sent.tools[-1:] if is_marked)
    return replace(sent, model=model, system=system, messages=messages, cached_tools=tools, caches_all=is_marked)


def marks_of(sent: Sent, pieces: Sequence[Piece], rules: CacheRules) -> list[int]:
    """The lengths of the prefixes that the request asks to have cached."""
    at_end = sent.caches_all or (rules.marks_the_end and not sent.only_marked)
    return [index for index, piece in enumerate(pieces, 1) if piece.marked] + [len(pieces)] * at_end


def cached_tokens(history: Sequence[Asked], asked: Asked, counter: TokenCounter) -> int:
    """The most that an earlier request can have left for this one."""
    read = _marked if _knows_marks(asked[0], counter.cache) else _shared
    most = max((read(earlier, asked, counter) for earlier in history), default=0)
    return most if most >= counter.cache.shortest else 0


def written_tokens(asked: Asked, cached: int, counter: TokenCounter) -> int:
    """What is billed as a write to the cache: all up to the last mark that was not read."""
    (sent, pieces), rules = asked, counter.cache
    end = max(marks_of(sent, pieces, rules), default=0) if _knows_marks(sent, rules) else len(pieces)
    marked = sum(piece.tokens for piece in pieces[:end])
    return max(marked - cached, 0) if rules.needs_marks and marked >= rules.shortest else 0


def _knows_marks(sent: Sent, rules: CacheRules) -> bool:
    """A request that was not read is taken to be marked in the best way."""
    return rules.needs_marks and (rules.marks_the_end or sent.api is not None)


def _shared(earlier: Asked, later: Asked, counter: TokenCounter) -> int:
    (_, old), (_, new) = earlier, later
    end = first_difference(old, new)
    tokens = sum(piece.tokens for piece in new[:end])
    if end < min(len(old), len(new)) and (old[end].part, old[end].label) == (new[end].part, new[end].label):
        tokens += min(counter.text(os.path.commonprefix([old[end].text, new[end].text])), new[end].tokens)
    return tokens


def _marked(earlier: Asked, later: Asked, counter: TokenCounter) -> int:
    """An entry is written only at a mark, and is found only from a mark at it or shortly after it."""
    rules, reach = counter.cache, counter.cache.look_back or len(later[1])
    shared, seekers = first_difference(earlier[1], later[1]), marks_of(*later, rules)
    if not rules.marks_the_end and earlier[0].forces_tool != later[0].forces_tool:
        shared = min(shared, sum(piece.part != "messages" for piece in later[1]))
    found = (end for end in marks_of(*earlier, rules) if end <= shared and any(0 <= at - end < reach for at in seekers))
    return sum(piece.tokens for piece in later[1][: max(found, default=0)])


def _tool(tool: SentTool, counter: TokenCounter, sent: Sent) -> Piece:
    label = f"{tool.name} {tool.description} {tool.parameters}"
    return Piece("tools", label, "", counter.tool(tool), tool.name in sent.cached_tools)


def _block(block: Block, counter: TokenCounter) -> int:
    return 0 if block.kind == "other" else counter.text(block.tool + block.text)
