"""OpenAI's Chat Completions and Responses APIs."""

import importlib
import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

from stacklint.snapshot.rehearsal import Block, SentMessage
from stacklint.snapshot.wire import Api
from stacklint.worker.guard.stops import ChatCall
from stacklint.worker.library import names
from stacklint.worker.providers.base import (
    THOUGHT,
    BuiltRequest,
    ChatClient,
    JsonObject,
    NeutralReply,
    as_mapping,
    content_blocks,
    message_of,
    result_message,
)
from stacklint.worker.runtime.conversions import as_json

_REASONS_BY_DEFAULT = re.compile(r"o\d|gpt-5(-mini|-nano)?$")
_THINKS_BY_DEFAULT = re.compile(r"deepseek-(v4|reasoner)")


class ChatRequest(BuiltRequest):
    """The format of Chat Completions, whichever class speaks it."""

    api: Api = "chat"
    has_arguments_as_text = True

    def read_messages(self) -> Iterator[SentMessage]:
        return map(_message, self.body["messages"])

    def prompt_blocks(self) -> list[Block]:
        later = (block for message in self.sent.messages if message.role == "system" for block in message.blocks)
        return [block for block in (*self.sent.system, *later) if block.kind == "text"]

    def thinking(self) -> bool | None:
        """Each server of DeepSeek and Qwen has a switch of its own."""
        body = self.body
        template, reasoning = as_mapping(body.get("chat_template_kwargs")), as_mapping(body.get("reasoning"))
        switches = (
            as_mapping(body.get("thinking")).get("type"),
            *(body.get("enable_thinking"), template.get("enable_thinking"), template.get("thinking")),
            *(reasoning.get("enabled"), reasoning.get("effort"), body.get("reasoning_effort")),
        )
        return next((switch not in (False, "disabled", "none") for switch in switches if switch is not None), None)

    def lacks_reasoning(self) -> bool:
        replies = [each for each in self.body["messages"] if each.get("role") == "assistant"]
        has_calls = bool(replies and replies[-1].get("tool_calls"))
        return has_calls and self._has_reasoning_content() and not replies[-1].get("reasoning_content")

    def _has_reasoning_content(self) -> bool:
        """Whether this is DeepSeek in thinking mode."""
        name, switch = str(self.body.get("model")), self.thinking()
        return bool(_THINKS_BY_DEFAULT.match(name)) if switch is None else switch and name.startswith("deepseek-")

    def response(self, reply: NeutralReply) -> Any:
        calls = [{"id": each["id"], "type": "function", "function": _function(each)} for each in reply.calls]
        message = {"role": "assistant", "content": reply.text or None} | ({"tool_calls": calls} if calls else {})
        message |= {"reasoning_content": THOUGHT} if self._has_reasoning_content() else {}
        ending = "length" if reply.is_cut_off else "tool_calls" if calls else "stop"
        details = {
            "prompt_tokens_details": {"cached_tokens": 0, "audio_tokens": 0},
            "completion_tokens_details": {"reasoning_tokens": 0, "audio_tokens": 0},
        }
        return {
            "id": f"chatcmpl-{reply.id}",
            "object": "chat.completion",
            "created": 0,
            "model": self.model_name,
            "choices": [{"index": 0, "finish_reason": ending, "message": message}],
            "usage": self.usage("prompt_tokens", "completion_tokens", "total_tokens") | details,
        }


class OpenAIRequest(ChatRequest):
    """LangChain's class chooses between the two APIs for each request."""

    passes_to_sdk = ("ChatOpenAI", "AzureChatOpenAI", "ChatDeepSeek")

    def __init__(self, call: ChatCall, arguments: JsonObject) -> None:
        self.api = "responses" if "input" in arguments else "chat"
        has_format = "response_format" in arguments or "text_format" in arguments
        self.format_on_model = has_format and "response_format" not in call.options
        super().__init__(call, arguments)

    @classmethod
    def build(cls, call: ChatCall) -> JsonObject:
        return dict(names.OPENAI_PAYLOAD.of(call.model)(call.messages, **call.options))

    @staticmethod
    def replies_in_blocks(model: Any) -> bool:
        return bool(names.USES_RESPONSES.of(model)(model.model_kwargs))

    @staticmethod
    def url_of(model: Any) -> object:
        """Only the SDK knows, since it reads `OPENAI_BASE_URL` by itself."""
        return getattr(model.root_client or model.root_async_client, "base_url", None)

    def read_messages(self) -> Iterator[SentMessage]:
        if self.api == "chat":
            yield from super().read_messages()
        else:
            yield message_of("system", *content_blocks(self.body.get("instructions")))
            yield from map(_item, self.body["input"])

    def lacks_reasoning(self) -> bool:
        """Responses refuses a call that has its item's `id`, if the reasoning item before it is gone."""
        if self.api == "chat":
            return super().lacks_reasoning()
        items = itertools.dropwhile(lambda item: not _is_of_a_reply(item), reversed(self.body["input"]))
        latest = list(itertools.takewhile(_is_of_a_reply, items))
        has_id = any(item.get("type") == "function_call" and item.get("id") for item in latest)
        return has_id and self._reasons() and all(item.get("type") != "reasoning" for item in latest)

    def _reasons(self) -> bool:
        reasoning = self.body.get("reasoning")
        by_default = _REASONS_BY_DEFAULT.match(str(self.body.get("model")))
        return reasoning.get("effort") != "none" if reasoning else bool(by_default)

    def check_with_sdk(self) -> None:
        """With a `response_format`, an unstreamed chat request takes only strict tools."""
        if self.api == "chat" and "response_format" in self.arguments and not self.arguments.get("stream"):
            names.OPENAI_TOOL_CHECK.get()(self.arguments.get("tools") or [])

    def sdk_method(self) -> Any:
        client = self.model.root_client or self.model.root_async_client
        return (client.responses if self.api == "responses" else client.chat.completions).create

    def answer(self, reply: NeutralReply) -> Any:
        schema: Any = self.call.options.get("response_format")
        if self.api == "responses":
            parse = names.OPENAI_RESPONSES_REPLY.get()
            return parse(self._responses_reply(reply, schema), schema=schema, output_version=self.model.output_version)
        completion = importlib.import_module("openai.types.chat").ChatCompletion.construct(**self.response(reply))
        result = names.OPENAI_CHAT_REPLY.of(self.model)(completion)
        if hasattr(schema, "model_validate_json") and not reply.calls:  # The SDK does this, before LangChain sees it.
            result.generations[0].message.additional_kwargs["parsed"] = schema.model_validate_json(reply.text)
        return result

    def _responses_reply(self, reply: NeutralReply, schema: object) -> Any:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        done = {"status": "completed"}
        message = {"type": "message", "id": f"msg_{reply.id}", "role": "assistant", "content": content, **done}
        calls = [
            {"type": "function_call", "id": f"fc_{each['id']}", "call_id": each["id"], **_function(each), **done}
            for each in reply.calls
        ]
        reasoning = self.body.get("reasoning") or {}
        summary = [{"type": "summary_text", "text": THOUGHT}] if reasoning.get("summary") else []
        thoughts = [{"type": "reasoning", "id": f"rs_{reply.id}", "summary": summary}] if self._reasons() else []
        details = {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
        return importlib.import_module("openai.types.responses").Response.construct(
            id=f"resp_{reply.id}",
            object="response",
            created_at=0,
            model=self.model_name,
            status="incomplete" if reply.is_cut_off else "completed",
            incomplete_details={"reason": "max_output_tokens"} if reply.is_cut_off else None,
            output=[*thoughts, *([message] if reply.text else []), *calls],
            text={"format": {"type": "json_schema", "name": "answer", "schema": {}} if schema else {"type": "text"}},
            usage=self.usage("input_tokens", "output_tokens", "total_tokens") | details,
        )


def _function(call: JsonObject) -> JsonObject:
    arguments = call["args"]
    return {"name": call["name"], "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}


def _is_of_a_reply(item: JsonObject) -> bool:
    return item.get("type") in ("reasoning", "function_call") or item.get("role") == "assistant"


def _message(message: JsonObject) -> SentMessage:
    if message.get("role") == "tool":
        return result_message(message.get("content"), message.get("tool_call_id"))
    calls = (_call(each["function"], each.get("id")) for each in message.get("tool_calls") or ())
    return message_of(message.get("role"), *content_blocks(message.get("content")), *calls)


def _item(item: JsonObject) -> SentMessage:
    """One entry of the `input` of Responses."""
    match item.get("type", "message"):
        case "message":
            return _message(item)
        case "function_call" | "custom_tool_call":
            return message_of("assistant", _call(item, item.get("call_id")))
        case "function_call_output" | "custom_tool_call_output":
            return result_message(item.get("output"), item.get("call_id"))
        case kind:
            return message_of("assistant", Block("other", str(kind)))


def _call(function: JsonObject, call_id: object) -> Block:
    arguments = function.get("arguments", function.get("input"))
    return Block("call", as_json(arguments), str(call_id), str(function.get("name")))


CLIENTS = (
    ChatClient("langchain_openai", "BaseChatOpenAI", OpenAIRequest, None),
    ChatClient("langchain_openai", "AzureChatOpenAI", OpenAIRequest, "azure", "azure_endpoint"),
)
HOSTNAMES = {
    "openai": r"(\w+\.)?api\.openai\.com",
    "azure": r".+\.(openai|cognitiveservices|services\.ai|api\.cognitive)\.(azure|microsoft)\.(com|us|cn)",
    "deepseek": r"api\.deepseek\.com",
    "meta": r"api\.meta\.ai",
    "moonshot": r"api\.moonshot\.(ai|cn)",
    "dashscope": r"dashscope(-\w+)?\.aliyuncs\.com",
}
