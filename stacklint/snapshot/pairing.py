"""What each provider demands of the calls and results in a conversation.

A breach is reported only where the provider is known to refuse it. Where that is not known, it is a doubt: no finding,
and no pass.
"""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from stacklint.snapshot.rehearsal import Block, Sent, SentMessage
from stacklint.snapshot.wire import Api, Host


@dataclass(frozen=True)
class Breach:
    kind: Literal["unanswered", "uncalled", "empty", "misplaced", "system", "client"]
    description: str
    call_id: str = ""


Requirement = Callable[[Sent], Iterator[Breach]]


@dataclass(frozen=True)
class Pairing:
    api: Api
    host: Host | None
    """None for any other server that speaks the API."""
    enforced: tuple[Requirement, ...] = ()
    doubted: tuple[Requirement, ...] = ()
    models: str = ""
    """A pattern for the models that the entry is about."""


def first_breach(request: Sent, host: Host | None = None) -> Breach | None:
    return _first(request, pairing.enforced) if (pairing := _pairing_of(request, host)) else None


def first_doubt(request: Sent, host: Host | None) -> Breach | None:
    return _first(request, pairing.doubted) if (pairing := _pairing_of(request, host)) else None


def _pairing_of(request: Sent, host: Host | None) -> Pairing | None:
    fitting = (each for each in _TABLE if each.api == request.api and each.host in (host, None))
    return next((each for each in fitting if re.search(each.models, request.model.lower())), None)


def _first(request: Sent, demands: Sequence[Requirement]) -> Breach | None:
    return next((breach for demand in demands for breach in demand(request)), None)


def _results_follow_directly(request: Sent) -> Iterator[Breach]:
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


def _calls_have_results(request: Sent) -> Iterator[Breach]:
    """By id, wherever they stand."""
    return map(_unanswered, _unmatched(_blocks(request.messages, "call"), _blocks(request.messages, "result")))


def _results_have_calls(request: Sent) -> Iterator[Breach]:
    """By id, wherever they stand. The provider may still have the calls of an earlier response."""
    if not request.continued:
        yield from map(_uncalled, _unmatched(_blocks(request.messages, "result"), _blocks(request.messages, "call")))


def _results_in_next_message(request: Sent) -> Iterator[Breach]:
    for earlier, message in itertools.pairwise([_NO_MESSAGE, *_merged(request.messages), _NO_MESSAGE]):
        calls, results = _blocks([earlier], "call"), _blocks([message], "result")
        yield from map(_unanswered, _unmatched(calls, results))
        yield from map(_uncalled, _unmatched(results, calls))


def _results_open_their_message(request: Sent) -> Iterator[Breach]:
    for earlier, message in itertools.pairwise(_merged(request.messages)):
        opening = list(itertools.takewhile(lambda block: block.kind == "result", message.blocks))
        yield from map(_unanswered, _unmatched(_blocks([earlier], "call"), opening))


def _no_empty_user_message(request: Sent) -> Iterator[Breach]:
    for message in _merged(request.messages):
        if message.role == "user" and all(block.kind == "text" and not block.text.strip() for block in message.blocks):
            yield Breach("empty", "a user message is empty")


def _turns_match_in_number(request: Sent) -> Iterator[Breach]:
    """A call follows a user turn or results, and gets as many results as it has calls. No result stands alone."""
    messages = [_NO_MESSAGE, *request.messages, _NO_MESSAGE]
    for index, (message, following) in enumerate(itertools.pairwise(messages)):
        calls, results = _blocks([message], "call"), _blocks([following], "result")
        if calls and not any(earlier.role == "user" for earlier in messages[:index]):
            yield Breach("misplaced", f"the call of `{calls[0].tool}` follows no user turn", calls[0].call_id)
        if len(results) < len(calls):
            yield _unanswered((_unmatched(calls, results) or calls)[-1])
        if results and not calls:
            yield _uncalled(results[0])


def _user_opens(request: Sent) -> Iterator[Breach]:
    if request.messages and request.messages[0].role != "user":
        yield Breach("misplaced", "the conversation does not open with a user message")


def _no_text_beside_results(request: Sent) -> Iterator[Breach]:
    kinds = [
        block.kind if message.role in ("user", "tool") else ""
        for message in request.messages
        for block in message.blocks
    ]
    if any({earlier, later} == {"text", "result"} for earlier, later in itertools.pairwise(kinds)):
        yield Breach("misplaced", "a user's text stands next to a tool result")


def _mistral_order(request: Sent) -> Iterator[Breach]:
    """Mistral's validator passes over the very first message, which is usually the system prompt."""
    if request.system or not request.messages or request.messages[0].role == "user":
        yield from _results_follow_directly(request)
    for earlier, message in itertools.pairwise(request.messages):
        if message.role == "system" and earlier.role in ("assistant", "tool"):
            yield Breach("system", "a system message follows a reply or a tool result")


_NO_MESSAGE = SentMessage("system")
_CLAUDE = (_results_in_next_message, _results_open_their_message, _no_empty_user_message)
_IN_ORDER = (_results_follow_directly,)
_TABLE = (
    # docs/providers.md gives the source of each entry. The first that fits is taken.
    Pairing("messages", "bedrock", _CLAUDE, (_user_opens,), models="claude"),
    Pairing("messages", "bedrock", (_results_in_next_message,), (_user_opens, _no_text_beside_results)),
    Pairing("messages", None, _CLAUDE),
    Pairing("chat", "mistral", (_mistral_order,), (*_IN_ORDER, _no_text_beside_results)),
    Pairing("chat", "groq", (_results_have_calls,), _IN_ORDER, models="gpt-oss"),
    Pairing("chat", "groq", doubted=_IN_ORDER),
    Pairing("chat", "openrouter", (_results_have_calls,), _IN_ORDER, models="anthropic/"),
    Pairing("chat", "openrouter", (_calls_have_results,), _IN_ORDER, models="openai/(?!gpt-oss)"),
    Pairing("chat", "openrouter", doubted=_IN_ORDER),
    Pairing("chat", "ollama", doubted=_IN_ORDER, models="cloud$"),
    Pairing("chat", "ollama"),
    Pairing("chat", None, _IN_ORDER),
    Pairing("responses", None, (_calls_have_results, _results_have_calls)),
    Pairing("gemini", "vertex", (_turns_match_in_number,), (_no_text_beside_results,)),
    Pairing("gemini", None, (_turns_match_in_number,)),
)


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
