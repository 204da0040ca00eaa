"""Groq, OpenRouter, Mistral and Ollama, whose classes send the messages of Chat Completions through other SDKs."""

import importlib
from collections.abc import Callable
from typing import Any

from stacklint.worker.providers.base import (
    ChatClient,
    FakeClient,
    InterceptedRequest,
    JsonObject,
    NeutralReply,
    as_mapping,
    with_scripted_ids,
)
from stacklint.worker.providers.openai import ChatRequest


class CompatibleRequest(ChatRequest, InterceptedRequest):
    pass


class MistralRequest(CompatibleRequest):
    """Mistral's class has no SDK, and posts with `httpx`."""

    def read_body(self) -> JsonObject:
        return dict(self.arguments["json"])

    def response(self, reply: NeutralReply) -> Any:
        return importlib.import_module("httpx").Response(200, json=super().response(reply))


class OllamaRequest(CompatibleRequest):
    """Ollama's class keeps its client in one of pydantic's private attributes."""

    has_arguments_as_text = False

    @classmethod
    def can_read(cls, model: Any) -> bool:
        return bool(_ollama_clients(model))

    @classmethod
    def with_client(cls, model: Any, send: Callable[..., Any]) -> Any:
        copy = model.model_copy()
        copy.__pydantic_private__ |= dict.fromkeys(_ollama_clients(model), FakeClient(None, send))
        return copy

    def read_body(self) -> JsonObject:
        return {**self.arguments, "response_json_schema": as_mapping(self.arguments.get("format"))}

    def response(self, reply: NeutralReply) -> Any:
        calls = [{"function": {"name": each["name"], "arguments": each["args"]}} for each in reply.calls]
        message = {"role": "assistant", "content": reply.text, "tool_calls": calls}
        ending = "length" if reply.is_cut_off else "stop"
        chunk = {"model": self.model_name, "message": message, "done": True, "done_reason": ending}
        chunk |= self.usage("prompt_eval_count", "eval_count")
        return [chunk] if self.body.get("stream") else chunk

    def answer(self, reply: NeutralReply) -> Any:
        return with_scripted_ids(super().answer(reply), reply)


def _ollama_clients(model: Any) -> list[str]:
    client = importlib.import_module("ollama").Client
    return [name for name, value in (model.__pydantic_private__ or {}).items() if isinstance(value, client)]


CLIENTS = (
    ChatClient("langchain_groq", "ChatGroq", CompatibleRequest, "groq", "groq_api_base"),
    ChatClient("langchain_openrouter", "ChatOpenRouter", CompatibleRequest, "openrouter", "openrouter_api_base"),
    ChatClient("langchain_mistralai", "ChatMistralAI", MistralRequest, "mistral", "endpoint"),
    ChatClient("langchain_ollama", "ChatOllama", OllamaRequest, "ollama"),
)
HOSTNAMES = {
    "groq": r"api\.groq\.com",
    "openrouter": r"(\w+\.)?openrouter\.ai",
    "mistral": r"(api|codestral)\.mistral\.ai",
}
