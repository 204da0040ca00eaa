"""Says what a hook changed, from how things stood before and after it."""

import contextlib
import difflib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from langchain_core.messages import convert_to_messages
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from stacklint.snapshot.rehearsal import Change, Prefix
from stacklint.wording import counted, listed, shortened
from stacklint.worker.library.classes import is_a
from stacklint.worker.library.releases import system_of
from stacklint.worker.providers.base import names_of
from stacklint.worker.runtime.conversions import as_json, plain, text_of, tool_name
from stacklint.worker.spy.tree import concrete

EXCERPT = 60
MAX_SPELT_OUT = 3
_NOUNS = {"human": "user message", "ai": "reply", "tool": "tool result", "system": "system message"}
Outline = dict[Prefix, Any]


class MessageDigest(NamedTuple):
    """What tells one message from another. It is taken at once, since a hook may edit a message in place."""

    id: str | None
    kind: str
    content: str
    call_ids: tuple[str, ...]
    """The ids of the message's calls, or of the call that it answers."""
    calls: str
    text: str

    def __str__(self) -> str:
        noun = _NOUNS.get(self.kind, "message")
        if self.kind == "ai" and self.call_ids:
            return f"{noun} with {counted(len(self.call_ids), 'call')}"
        return f"{noun} {quoted(self.text)}"


def digests_of(messages: Any) -> list[MessageDigest]:
    """Empty for what is no message: the library has its own error for that."""
    with contextlib.suppress(Exception):
        return [
            _digest(message) for message in convert_to_messages(messages if isinstance(messages, list) else [messages])
        ]
    return []


def _digest(message: Any) -> MessageDigest:
    fields = vars(message)
    calls, content = fields.get("tool_calls") or (), fields["content"]
    ids = (fields["tool_call_id"],) if "tool_call_id" in fields else tuple(call["id"] for call in calls)
    return MessageDigest(fields["id"], fields["type"], str(content), ids, str(calls), text_of(content))


def updated(before: list[MessageDigest], update: Any) -> list[MessageDigest]:
    """The messages once an update has gone through their reducer."""
    if is_a(update, "Overwrite"):
        return digests_of(update.value)
    after: dict[object, MessageDigest] = {each.id or object(): each for each in before}
    for each in digests_of(update):
        if each.id == REMOVE_ALL_MESSAGES:
            after.clear()
        elif each.kind == "remove":
            after.pop(each.id, None)
        else:
            after[each.id or object()] = each
    return list(after.values())


def differing(
    before: Sequence[MessageDigest], after: Sequence[MessageDigest]
) -> tuple[list[MessageDigest], list[MessageDigest]]:
    """The messages that went, and those that came."""
    return list((Counter(before) - Counter(after)).elements()), list((Counter(after) - Counter(before)).elements())


def message_changes(before: list[MessageDigest], after: list[MessageDigest]) -> Iterator[Change]:
    if before == after:
        return
    gone, new = differing(before, after)
    both = {each.id for each in gone if each.id} & {each.id for each in new}
    groups = {
        "removes": [each for each in gone if each.id not in both],
        "rewrites": [each for each in new if each.id in both],
        "adds": [each for each in new if each.id not in both],
    }
    for verb, group in groups.items():
        if len(group) > MAX_SPELT_OUT:
            yield Change("messages", f"{verb} {len(group)} messages")
        else:
            yield from (Change("messages", f"{verb} {'a' if verb == 'adds' else 'the'} {each}") for each in group)
    if not gone and not new:
        yield Change("messages", "reorders the messages")


def state_changes(update: Mapping[str, Any]) -> Iterator[Change]:
    for key, value in update.items():
        if key == "jump_to" and value:
            yield Change("jump", f"jumps to {value}")
        elif key not in ("messages", "jump_to"):
            yield Change("state", f"sets {key} = {excerpt(_outline(value))}")


def _outline(value: Any) -> str:
    """Text in the state may be a token or a key, so only its size is told."""
    if isinstance(value, str):
        return f"<{counted(len(value), 'character')}>"
    if isinstance(value, list | tuple | set | Mapping) and value:
        return f"<{type(value).__name__} of {len(value)}>"
    return as_json(value)


def update_of(result: Any) -> Mapping[str, Any]:
    """The state update in what a hook or a tool returns."""
    if isinstance(result, list):
        return {key: value for each in result for key, value in update_of(each).items()}
    if is_a(result, "ExtendedModelResponse"):
        result = result.command
    update = result.update if is_a(result, "Command") else result
    return update if isinstance(update, Mapping) else {}


def live_messages(result: Any) -> list[Any]:
    """The messages in what a wrapper or its handler returns."""
    if isinstance(result, list):
        return [message for each in result for message in live_messages(each)]
    response = result.model_response if is_a(result, "ExtendedModelResponse") else result
    own = response.result if is_a(response, "ModelResponse") else response if is_a(response, "BaseMessage") else []
    parts = (own, update_of(result).get("messages", []))
    return [message for part in parts for message in (part if isinstance(part, list) else [part])]


def messages_in(result: Any) -> list[MessageDigest]:
    return digests_of(live_messages(result))


@dataclass(frozen=True)
class RequestState:
    """A model request as it stood at one moment."""

    messages: list[Any]
    digests: list[MessageDigest]
    system: str
    tools: list[str]
    descriptions: list[str]
    model: Any
    settings: dict[str, Any]

    @classmethod
    def of(cls, request: Any) -> "RequestState":
        system = system_of(request)
        settings = {"tool_choice": request.tool_choice, "response_format": request.response_format}
        return cls(
            list(request.messages),
            digests_of(list(request.messages)),
            text_of(getattr(system, "content", system)),
            [tool_name(tool) for tool in request.tools],
            [str(tool if isinstance(tool, Mapping) else getattr(tool, "description", "")) for tool in request.tools],
            request.model,
            settings | dict(request.model_settings),
        )

    def changes_to(self, after: "RequestState") -> Iterator[Change]:
        if self.system != after.system:
            yield Change("prompt", _prompt_change(self.system, after.system))
        for verb, these, those in (("hides", self.tools, after.tools), ("offers", after.tools, self.tools)):
            if these != those and (names := sorted(set(these) - set(those))):
                yield Change("tools", f"{verb} {listed(names)}")
        if self.tools != after.tools and set(self.tools) == set(after.tools):
            yield Change("tools", "reorders the tools")
        yield from message_changes(self.digests, after.digests)
        if self.model is not after.model:
            yield Change("model", f"switches to {':'.join(filter(None, names_of(concrete(after.model))))}")
        for name, value in after.settings.items():
            if value is not self.settings.get(name) and plain(value) != plain(self.settings.get(name)):
                shown = as_json(value) if name == "tool_choice" else _outline(value)
                yield Change("settings", f"sets {name} = {excerpt(shown)}")


def _prompt_change(before: str, after: str) -> str:
    if before in after:
        verb = "appends to" if after.startswith(before) else "prepends to" if after.endswith(before) else "surrounds"
        added = after.replace(before, " ", 1).strip()
        return f"{verb if before else 'sets'} the prompt: {quoted(added)} ({counted(len(added), 'character')})"
    lines = difflib.unified_diff(before.splitlines(), after.splitlines(), n=0, lineterm="")
    first = next((line[1:] for line in list(lines)[2:] if line.startswith("+") and line[1:].strip()), "")
    return f"rewrites the prompt{f': {quoted(first)}' if first else ''} ({len(before):,} to {len(after):,} characters)"


def excerpt(text: str) -> str:
    return shortened(" ".join(shortened(text, EXCERPT * 4).split()), EXCERPT)


def quoted(text: str) -> str:
    return f'"{excerpt(text)}"'


def outline(request: RequestState) -> Outline:
    model, tools = names_of(concrete(request.model)), (request.tools, request.descriptions)
    return {"model": model, "tools": tools, "prompt": request.system, "messages": request.digests}


def unsettled(last: tuple[Outline, Outline], now: tuple[Outline, Outline]) -> tuple[Prefix, ...]:
    """Each pair is what a wrapper got and what it passed on."""

    def is_steady(part: Prefix, side: int) -> bool:
        before, after = last[side][part], now[side][part]
        return only_grows(before, after) if part == "messages" else bool(before == after)

    return tuple(part for part in now[0] if is_steady(part, 0) and not is_steady(part, 1))


def only_grows(before: Sequence[MessageDigest], after: Sequence[MessageDigest]) -> bool:
    """No provider sees the id of a message."""
    return [each._replace(id=None) for each in before] == [each._replace(id=None) for each in after[: len(before)]]
