"""Reads a whole request, with its conversation, from the provider's payload."""

from collections.abc import Iterator, Mapping
from typing import Any

from stacklint.snapshot.rehearsal import Block, Sent, SentMessage
from stacklint.worker.describe.request.payload import Payload, neutral_tool
from stacklint.worker.describe.stack.model import names_of
from stacklint.worker.guard.stops import ModelCalled
from stacklint.worker.runtime.conversions import as_json, text_of, tool_name

_ROLES = {"assistant": "assistant", "ai": "assistant", "model": "assistant", "tool": "tool"}
_ROLES |= {"system": "system", "developer": "system"}


def read_request(call: ModelCalled, payload: Payload) -> Sent:
    raw = payload.raw
    if payload.api == "gemini":
        instruction = raw["config"].system_instruction
        messages = [*([_content(instruction, "system")] if instruction else []), *map(_content, raw["contents"])]
    elif payload.api:
        opening = raw.get("system") or raw.get("instructions")
        listed = raw.get("messages") or raw.get("input") or ()
        messages = [*map(_message, [{"role": "system", "content": opening}] if opening else []), *map(_message, listed)]
    else:
        messages = [_neutral(message) for message in call.messages]
    start = next((index for index, message in enumerate(messages) if message.role != "system"), len(messages))
    tools = payload.tools if payload.tools is not None else map(neutral_tool, call.options.get("tools") or ())
    return Sent(
        ":".join(filter(None, names_of(call.model))),
        payload.api,
        tuple(messages[start:]),
        tuple(block for message in messages[:start] for block in message.blocks),
        tuple(tools),
        tuple(tool_name(tool) for tool in raw.get("tools") or () if tool.get("cache_control")),
        bool(raw.get("cache_control")),
        payload.forces_tool,
        bool(raw.get("previous_response_id") or raw.get("conversation")),
    )


def _message(raw: Mapping[str, Any]) -> SentMessage:
    """A message of Anthropic's or of Chat Completions, or an item of Responses."""
    kind = raw.get("type", "message")
    if kind in ("function_call", "custom_tool_call"):
        arguments = as_json(raw.get("arguments", raw.get("input")))
        return SentMessage("assistant", (Block("call", arguments, str(raw.get("call_id")), str(raw.get("name"))),))
    if kind in ("function_call_output", "custom_tool_call_output"):
        return SentMessage("tool", (Block("result", text_of(raw.get("output")), str(raw.get("call_id"))),))
    if kind != "message":
        return SentMessage("assistant", (Block("other", str(kind)),))
    if raw.get("role") == "tool":
        return SentMessage("tool", (Block("result", text_of(raw.get("content")), str(raw.get("tool_call_id"))),))
    calls = (
        Block(
            "call", as_json(call["function"].get("arguments")), str(call.get("id")), str(call["function"].get("name"))
        )
        for call in raw.get("tool_calls") or ()
    )
    return SentMessage(_role(raw.get("role")), (*_blocks(raw.get("content")), *calls))


def _role(name: Any) -> Any:
    return _ROLES.get(name, "user")


def _blocks(content: Any) -> Iterator[Block]:
    for part in content if isinstance(content, list) else [content] if content else []:
        if not isinstance(part, Mapping):
            yield Block("text", str(part))
            continue
        kind, cached = part.get("type"), bool(part.get("cache_control"))
        if kind == "tool_use":
            yield Block("call", as_json(part.get("input")), str(part.get("id")), str(part.get("name")), cached)
        elif kind == "tool_result":
            yield Block("result", text_of(part.get("content")), str(part.get("tool_use_id")), cached=cached)
        else:
            yield Block("text" if "text" in part else "other", str(part.get("text", kind)), cached=cached)


def _content(content: Any, role: str | None = None) -> SentMessage:
    """One turn of Gemini's."""
    blocks = []
    for part in content.parts or ():
        if call := part.function_call:
            blocks.append(Block("call", as_json(call.args), call.id or "", call.name or ""))
        elif result := part.function_response:
            blocks.append(Block("result", as_json(result.response), result.id or "", result.name or ""))
        else:
            blocks.append(Block("other", "media") if part.text is None else Block("text", part.text))
    return SentMessage(_role(role or content.role), tuple(blocks))


def _neutral(message: Any) -> SentMessage:
    text = text_of(message.content)
    if message.type == "tool":
        return SentMessage("tool", (Block("result", text, message.tool_call_id),))
    return SentMessage(_role(message.type), (*_blocks(text), *map(call_block, getattr(message, "tool_calls", ()))))


def call_block(call: Mapping[str, Any]) -> Block:
    return Block("call", as_json(call["args"]), str(call["id"]), call["name"])
