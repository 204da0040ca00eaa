"""Writes a reply as the provider's server would, and lets the provider's class parse it."""

import importlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from stacklint.snapshot.rehearsal import Sent
from stacklint.worker.guard.stops import ModelCalled
from stacklint.worker.library import names

CHARACTERS_PER_TOKEN = 4
OUTPUT_TOKENS = 20
THOUGHT = "Let me think."
_REASONS_BY_DEFAULT = re.compile(r"o\d|gpt-5(-mini|-nano)?$")


@dataclass(frozen=True)
class Said:
    """A reply that is not yet in any provider's shape."""

    id: str
    text: str
    calls: list[dict[str, Any]]
    """Each has a `name`, `args` and an `id`."""
    payload: Mapping[str, Any]
    """The request that it answers."""


def parsed_reply(said: Said, call: ModelCalled, request: Sent) -> ChatResult:
    blocks = [*request.system, *(block for message in request.messages for block in message.blocks)]
    tokens = sum(len(block.text) for block in blocks) // CHARACTERS_PER_TOKEN + 1
    write = {"messages": _anthropic, "chat": _chat, "responses": _responses, "gemini": _gemini, None: _neutral}
    result: ChatResult = write[request.api](said, call, request.model.partition(":")[2], tokens)
    return result


def _anthropic(said: Said, call: ModelCalled, name: str, tokens: int) -> Any:
    text = [{"type": "text", "text": said.text}] if said.text else []
    calls = [{"type": "tool_use", "id": each["id"], "name": each["name"], "input": each["args"]} for each in said.calls]
    thinks = (said.payload.get("thinking") or {}).get("type") in ("enabled", "adaptive")
    thoughts = [{"type": "thinking", "thinking": THOUGHT, "signature": "made-up"}] if thinks else []
    # With the provider's own tools, a real answer comes in several blocks.
    searches = any("input_schema" not in tool for tool in said.payload.get("tools") or ())
    text *= 2 if searches and not calls and not said.text.startswith("{") else 1
    message = importlib.import_module("anthropic.types").Message.construct(
        id=f"msg_{said.id}",
        type="message",
        role="assistant",
        model=name,
        content=[*thoughts, *text, *calls],
        stop_reason="tool_use" if calls else "end_turn",
        usage={
            "input_tokens": tokens,
            "output_tokens": OUTPUT_TOKENS,
            "cache_read_input_tokens": 0,
            "cache_creation_input_tokens": 0,
        },
    )
    return names.ANTHROPIC_REPLY.of(call.model)(message)


def _chat(said: Said, call: ModelCalled, name: str, tokens: int) -> Any:
    calls = [
        {
            "id": each["id"],
            "type": "function",
            "function": {"name": each["name"], "arguments": json.dumps(each["args"])},
        }
        for each in said.calls
    ]
    message = {"role": "assistant", "content": said.text or None, "tool_calls": calls or None}
    completion = importlib.import_module("openai.types.chat").ChatCompletion.construct(
        id=f"chatcmpl-{said.id}",
        object="chat.completion",
        created=0,
        model=name,
        choices=[{"index": 0, "finish_reason": "tool_calls" if calls else "stop", "message": message}],
        usage={
            "prompt_tokens": tokens,
            "completion_tokens": OUTPUT_TOKENS,
            "total_tokens": tokens + OUTPUT_TOKENS,
            "prompt_tokens_details": {"cached_tokens": 0, "audio_tokens": 0},
            "completion_tokens_details": {"reasoning_tokens": 0, "audio_tokens": 0},
        },
    )
    result = names.OPENAI_CHAT_REPLY.of(call.model)(completion)
    schema: Any = call.options.get("response_format")
    if hasattr(schema, "model_validate_json") and not calls:  # OpenAI's SDK does this, before LangChain sees the reply.
        result.generations[0].message.additional_kwargs["parsed"] = schema.model_validate_json(said.text)
    return result


def _responses(said: Said, call: ModelCalled, name: str, tokens: int) -> Any:
    content = [{"type": "output_text", "text": said.text, "annotations": []}]
    message = {
        "type": "message",
        "id": f"msg_{said.id}",
        "role": "assistant",
        "status": "completed",
        "content": content,
    }
    calls = [
        {
            "type": "function_call",
            "id": f"fc_{each['id']}",
            "call_id": each["id"],
            "name": each["name"],
            "arguments": json.dumps(each["args"]),
            "status": "completed",
        }
        for each in said.calls
    ]
    reasoning = said.payload.get("reasoning") or {}
    thinks = reasoning.get("effort") != "none" if reasoning else _REASONS_BY_DEFAULT.match(name)
    summary = [{"type": "summary_text", "text": THOUGHT}] if reasoning.get("summary") else []
    thoughts = [{"type": "reasoning", "id": f"rs_{said.id}", "summary": summary}] if thinks else []
    schema = call.options.get("response_format")
    response = importlib.import_module("openai.types.responses").Response.construct(
        id=f"resp_{said.id}",
        object="response",
        created_at=0,
        model=name,
        status="completed",
        output=[*thoughts, *([message] if said.text else []), *calls],
        text={"format": {"type": "json_schema", "name": "answer", "schema": {}} if schema else {"type": "text"}},
        usage={
            "input_tokens": tokens,
            "output_tokens": OUTPUT_TOKENS,
            "total_tokens": tokens + OUTPUT_TOKENS,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    )
    parse = names.OPENAI_RESPONSES_REPLY.get()
    return parse(response, schema=schema, output_version=call.model.output_version)


def _gemini(said: Said, _call: ModelCalled, name: str, tokens: int) -> Any:
    parts: list[dict[str, Any]] = [
        *([{"text": said.text}] if said.text else []),
        *({"function_call": each} for each in said.calls),
    ]
    if getattr(said.payload["config"].thinking_config, "include_thoughts", None):
        parts.insert(0, {"text": THOUGHT, "thought": True})
    response = importlib.import_module("google.genai.types").GenerateContentResponse(
        candidates=[{"content": {"role": "model", "parts": parts}, "finish_reason": "STOP"}],
        model_version=name.removeprefix("models/"),
        usage_metadata={
            "prompt_token_count": tokens,
            "candidates_token_count": OUTPUT_TOKENS,
            "total_token_count": tokens + OUTPUT_TOKENS,
        },
    )
    result = names.GEMINI_REPLY.get()(response)
    for parsed, written in zip(result.generations[0].message.tool_calls, said.calls, strict=True):
        parsed["id"] = written["id"]  # Some releases draw a random one.
    return result


def _neutral(said: Said, _call: ModelCalled, _name: str, tokens: int) -> Any:
    usage = {"input_tokens": tokens, "output_tokens": OUTPUT_TOKENS, "total_tokens": tokens + OUTPUT_TOKENS}
    message = AIMessage(said.text, id=f"msg_{said.id}", tool_calls=said.calls, usage_metadata=usage)
    return ChatResult(generations=[ChatGeneration(message=message)])
