"""What each provider's API demands of the calls and results in a conversation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from stacklint.snapshot.rehearsal import Block, Sent, SentMessage
from stacklint.snapshot.wire import Api


@dataclass(frozen=True)
class Breach:
    kind: Literal["unanswered", "uncalled", "empty", "misplaced", "client"]
    description: str
    call_id: str = ""


def first_breach(request: Sent) -> Breach | None:
    return next(_DEMANDS[request.api](request), None) if request.api else None


def _chat(request: Sent) -> Iterator[Breach]:
    """Each call is answered directly after its message, and each result has its call."""
    waiting: list[Block] = []
    for message in request.messages:
        if message.role != "tool":
            yield from map(_unanswered, waiting)
            waiting = _blocks([message], "call")
            continue
        results = _blocks([message], "result")
        yield from map(_uncalled, _unmatched(results, waiting))
        waiting = _unmatched(waiting, results)
    yield from map(_unanswered, waiting)


def _responses(request: Sent) -> Iterator[Breach]:
    """Calls and outputs pair by id, wherever they stand."""
    calls, results = _blocks(request.messages, "call"), _blocks(request.messages, "result")
    yield from map(_unanswered, _unmatched(calls, results))
    if not request.continued:
        yield from map(_uncalled, _unmatched(results, calls))


def _messages(request: Sent) -> Iterator[Breach]:
    """Results open the message after their calls, and no user message is empty."""
    calls: list[Block] = []
    for message in _merged(request.messages):
        results = _blocks([message], "result")
        leading = [block for block in message.blocks[: len(results)] if block.kind == "result"]
        yield from map(_unanswered, _unmatched(calls, leading))
        yield from map(_uncalled, _unmatched(results, calls))
        if message.role == "user" and all(block.kind == "text" and not block.text.strip() for block in message.blocks):
            yield Breach("empty", "a user message is empty")
        calls = _blocks([message], "call")
    yield from map(_unanswered, calls)


def _gemini(request: Sent) -> Iterator[Breach]:
    """A call follows a user turn or results, and gets as many results as it has calls."""
    messages = request.messages
    for index, message in enumerate(messages):
        if not (calls := _blocks([message], "call")):
            continue
        if not any(earlier.role == "user" for earlier in messages[:index]):
            yield Breach("misplaced", f"the call of `{calls[0].tool}` follows no user turn", calls[0].call_id)
        if len(results := _blocks(messages[index + 1 : index + 2], "result")) < len(calls):
            yield _unanswered((_unmatched(calls, results) or calls)[-1])


_DEMANDS: dict[Api, Callable[[Sent], Iterator[Breach]]] = {
    "chat": _chat,
    "responses": _responses,
    "messages": _messages,
    "gemini": _gemini,
}


def _merged(messages: Sequence[SentMessage]) -> list[SentMessage]:
    """Anthropic takes neighbours of one role as one message."""
    merged: list[SentMessage] = []
    for message in messages:
        earlier = merged.pop().blocks if merged and merged[-1].role == message.role else ()
        merged.append(SentMessage(message.role, (*earlier, *message.blocks)))
    return merged


def _blocks(messages: Sequence[SentMessage], kind: str) -> list[Block]:
    return [block for message in messages for block in message.blocks if block.kind == kind]


def _unmatched(blocks: list[Block], others: list[Block]) -> list[Block]:
    ids = {other.call_id for other in others}
    return [block for block in blocks if block.call_id not in ids]


def _unanswered(call: Block) -> Breach:
    return Breach("unanswered", f"a call of `{call.tool}` is not followed by its result", call.call_id)


def _uncalled(result: Block) -> Breach:
    return Breach("uncalled", "a tool result does not follow its call", result.call_id)
