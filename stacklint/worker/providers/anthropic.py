"""Anthropic's Messages API, on its own servers and on Vertex AI."""

import importlib
import sys
from collections.abc import Iterator
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

from stacklint.snapshot.rehearsal import Block, SentMessage
from stacklint.worker.guard.stops import ChatCall
from stacklint.worker.library import names
from stacklint.worker.library.classes import is_a
from stacklint.worker.providers.base import (
    THOUGHT,
    BuiltRequest,
    ChatClient,
    InterceptedRequest,
    JsonObject,
    NeutralReply,
    as_mapping,
    content_blocks,
    message_of,
)

_THOUGHTS = ("thinking", "redacted_thinking", "reasoningContent")


class MessagesRequest(BuiltRequest):
    """The API's format, whichever class speaks it."""

    api = "messages"

    def read_messages(self) -> Iterator[SentMessage]:
        yield message_of("system", *content_blocks(self.body.get("system")))
        yield from (message_of(each["role"], *content_blocks(each["content"])) for each in self.body["messages"])

    def prompt_blocks(self) -> list[Block]:
        return [block for block in self.sent.system if block.kind == "text"]

    def lacks_reasoning(self) -> bool:
        replies = [each for each in self.body["messages"] if each["role"] == "assistant"]
        if not (replies and _is_on(self.body.get("thinking"))):
            return False
        blocks = list(content_blocks(replies[-1]["content"]))
        thinks = any(block.kind == "other" and block.text in _THOUGHTS for block in blocks)
        return not thinks and any(block.kind == "call" for block in blocks)

    def has_unsigned_reasoning(self) -> bool:
        parts = (
            as_mapping(part)
            for each in self.body["messages"]
            if isinstance(each["content"], list)
            for part in each["content"]
        )
        is_claude = "claude" in str(self.body.get("model"))
        return is_claude and any(part.get("type") == "thinking" and not part.get("signature") for part in parts)

    def reply_body(self, reply: NeutralReply) -> dict[str, Any]:
        text = [{"type": "text", "text": reply.text}] if reply.text else []
        calls = [
            {"type": "tool_use", "id": each["id"], "name": each["name"], "input": each["args"]} for each in reply.calls
        ]
        thought = {"type": "thinking", "thinking": THOUGHT, "signature": "made-up"}
        # With the provider's own tools, a real answer comes in several blocks.
        searches = any(tool.built_in for tool in self.sent.tools)
        text *= 2 if searches and not calls and not reply.text.startswith("{") else 1
        cached = {"cache_read_input_tokens": 0, "cache_creation_input_tokens": 0}
        return {
            "id": f"msg_{reply.id}",
            "type": "message",
            "role": "assistant",
            "model": self.model_name,
            "content": [*([thought] if _is_on(self.body.get("thinking")) else []), *text, *calls],
            "stop_reason": "max_tokens" if reply.is_cut_off else "tool_use" if calls else "end_turn",
            "usage": self.usage("input_tokens", "output_tokens") | cached,
        }

    def response(self, reply: NeutralReply) -> Any:
        return importlib.import_module("anthropic.types").Message.construct(**self.reply_body(reply))


class AnthropicRequest(MessagesRequest):
    passes_to_sdk = ("ChatAnthropic",)

    @classmethod
    def build(cls, call: ChatCall) -> JsonObject:
        return dict(names.ANTHROPIC_PAYLOAD.of(call.model)(call.messages, **call.options))

    @staticmethod
    def replies_in_blocks(model: Any) -> bool:
        return _is_on(model.thinking)

    def sdk_method(self) -> Any:
        client = sys.modules["anthropic"].Anthropic(api_key="unused")
        return (client.beta.messages if "betas" in self.arguments else client.messages).create

    def answer(self, reply: NeutralReply) -> Any:
        return names.ANTHROPIC_REPLY.of(self.model)(self.response(reply))


class VertexClaudeRequest(MessagesRequest, InterceptedRequest):
    pass


def refuses_late_system_message(model: Any, *, has_prompt: bool) -> bool:
    """Whether the class raises on a system message later in a conversation, which the first request cannot show."""
    if not is_a(model, "ChatAnthropic"):
        return False
    opening = [SystemMessage("a")] if has_prompt else []
    build = names.ANTHROPIC_PAYLOAD.of(model)
    try:
        build([*opening, HumanMessage("b"), AIMessage("c"), HumanMessage("d"), SystemMessage("e")])
    except Exception as error:
        return "system message" in str(error).lower()
    return False


def _is_on(thinking: object) -> bool:
    return as_mapping(thinking).get("type") in ("enabled", "adaptive")


CLIENTS = (
    ChatClient("langchain_anthropic", "ChatAnthropic", AnthropicRequest, "anthropic", "anthropic_api_url"),
    ChatClient("langchain_google_vertexai", "ChatAnthropicVertex", VertexClaudeRequest, "vertex", "base_url"),
)
HOSTNAMES = {"anthropic": r"api\.anthropic\.com"}
