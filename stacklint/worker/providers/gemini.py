"""Gemini's API, on Google's own servers and on Vertex AI."""

import importlib
import re
from collections.abc import Iterator, Mapping
from typing import Any

from stacklint.snapshot.rehearsal import Block, SentMessage
from stacklint.worker.guard.stops import ChatCall
from stacklint.worker.library import names
from stacklint.worker.providers.base import (
    THOUGHT,
    BuiltRequest,
    ChatClient,
    InterceptedRequest,
    JsonObject,
    NeutralReply,
    message_of,
    with_scripted_ids,
)
from stacklint.worker.runtime.conversions import as_json

_SETTINGS = {"system_instruction", "tool_config", "thinking_config", "response_json_schema"}


class GeminiRequest(BuiltRequest):
    """The API's format, whichever class speaks it."""

    api = "gemini"

    def body_from(self, request: JsonObject) -> JsonObject:
        mode = request.get("tool_config", {}).get("function_calling_config", {}).get("mode")
        kept = {key: value for key, value in request.items() if key in ("contents", *_SETTINGS)}
        return kept | {"tool_choice": "any" if mode == "ANY" else None}

    def body_from_buffer(self, buffer: Any) -> JsonObject:
        request = type(buffer).to_dict(buffer, use_integers_for_enums=False)
        return self.body_from(request | request.get("generation_config", {}))

    def read_tools(self) -> None:
        """Gemini has a dialect of its own for schemas, which neither the rules nor the counters read."""

    def read_messages(self) -> Iterator[SentMessage]:
        yield message_of("system", *map(_block, self.body.get("system_instruction", {}).get("parts", ())))
        for content in self.body["contents"]:
            yield message_of(content.get("role"), *map(_block, content.get("parts", ())))

    def reply_body(self, reply: NeutralReply) -> dict[str, Any]:
        thinks = self.body.get("thinking_config", {}).get("include_thoughts")
        parts = [
            *([{"text": THOUGHT, "thought": True}] if thinks else []),
            *([{"text": reply.text}] if reply.text else []),
            *({"function_call": {"name": each["name"], "args": each["args"]}} for each in reply.calls),
        ]
        ending = "MAX_TOKENS" if reply.is_cut_off else "STOP"
        return {
            "candidates": [{"content": {"role": "model", "parts": parts}, "finish_reason": ending}],
            "model_version": self.model_name.removeprefix("models/"),
            "usage_metadata": self.usage("prompt_token_count", "candidates_token_count", "total_token_count"),
        }


class GenAIRequest(GeminiRequest):
    """Before langchain-google-genai 4, the request and the response are protocol buffers."""

    def __init__(self, call: ChatCall, arguments: JsonObject) -> None:
        self.on_vertex = bool(getattr(call.model.client, "vertexai", False))
        super().__init__(call, arguments)

    @classmethod
    def build(cls, call: ChatCall) -> JsonObject:
        request = names.GEMINI_REQUEST.of(call.model)(call.messages, **call.options)
        return dict(request) if isinstance(request, Mapping) else {"request": request}

    @staticmethod
    def replies_in_blocks(model: Any) -> bool:
        return any(int(major) >= 3 for major in re.findall(r"gemini-(\d+)", model.model.lower()))

    def read_body(self) -> JsonObject:
        if "request" in self.arguments:
            return self.body_from_buffer(self.arguments["request"])
        contents = [content.model_dump(exclude_none=True) for content in self.arguments["contents"]]
        settings = self.arguments["config"].model_dump(include=_SETTINGS, exclude_none=True)
        return self.body_from(settings | {"contents": contents})

    def answer(self, reply: NeutralReply) -> Any:
        module = "google.ai.generativelanguage_v1beta.types" if "request" in self.arguments else "google.genai.types"
        response = importlib.import_module(module).GenerateContentResponse(**self.reply_body(reply))
        return with_scripted_ids(names.GEMINI_REPLY.get()(response), reply)


class VertexGeminiRequest(GeminiRequest, InterceptedRequest):
    """`ChatVertexAI` builds a protocol buffer, of one of two versions of the API."""

    def read_body(self) -> JsonObject:
        return self.body_from_buffer(self.arguments["request"])

    def response(self, reply: NeutralReply) -> Any:
        types = importlib.import_module("google.cloud.aiplatform_v1beta1.types")
        return types.GenerateContentResponse(self.reply_body(reply))

    def answer(self, reply: NeutralReply) -> Any:
        return with_scripted_ids(super().answer(reply), reply)


def _block(part: JsonObject) -> Block:
    if call := part.get("function_call"):
        return Block("call", as_json(call.get("args")), call.get("id", ""), call.get("name", ""))
    if result := part.get("function_response"):
        return Block("result", as_json(result.get("response")), result.get("id", ""), result.get("name", ""))
    return Block("text", part["text"]) if "text" in part else Block("other", "media")


CLIENTS = (
    ChatClient("langchain_google_genai", "ChatGoogleGenerativeAI", GenAIRequest, "google", "base_url"),
    ChatClient("langchain_google_vertexai", "ChatVertexAI", VertexGeminiRequest, "vertex"),
)
HOSTNAMES = {
    "google": r"generativelanguage\.googleapis\.com",
    "vertex": r"([\w-]+-)?aiplatform\.([\w.]+\.)?googleapis\.com",
}
