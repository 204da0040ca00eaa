"""The body of a request, also from the clients for Claude on Bedrock and Vertex, in the terms of Anthropic's API."""

import json
from collections.abc import Mapping
from typing import Any, NoReturn

from stacklint.snapshot.wire import Api
from stacklint.worker.describe.request.payload import build_payload
from stacklint.worker.describe.stack.model import names_of
from stacklint.worker.guard.stops import ModelCalled
from stacklint.worker.library import names
from stacklint.worker.library.classes import library_base

Body = dict[str, Any]

_CLOUD_CLIENTS = ("ChatAnthropicVertex", "ChatBedrockConverse", "ChatBedrock")


class _Sent(BaseException):
    def __init__(self, body: Body) -> None:
        self.body = body


class _Client:
    """Takes the place of the SDK's client, since these classes build their request only on the way to it."""

    def __init__(self, real: Any) -> None:
        self.meta = getattr(real, "meta", None)
        self.messages = self.beta = self

    def create(self, **body: Any) -> NoReturn:
        raise _Sent(body)

    def invoke_model(self, *, body: str, **_: Any) -> NoReturn:
        raise _Sent(json.loads(body))

    def converse(self, **request: Any) -> NoReturn:
        raise _Sent(_from_converse(request))

    invoke_model_with_response_stream, converse_stream = invoke_model, converse


def body_of(call: ModelCalled) -> tuple[Api, Body] | None:
    """None for a client that we cannot read. Raises whatever the client would raise on the way to the network."""
    model = call.model
    cloud = next(filter(None, (library_base(model, name) for name in _CLOUD_CLIENTS)), None)
    if cloud and "claude" in identifier_of(model):
        try:
            names.GENERATE.of(cloud)(
                model.model_copy(update={"client": _Client(model.client)}), call.messages, **call.options
            )
        except _Sent as sent:
            return "messages", _flattened(sent.body)
    payload = build_payload(call)
    return (payload.api, _flattened(payload.raw)) if payload.api else None


def identifier_of(model: Any) -> str:
    """On Bedrock, a model may go by the ARN of a profile."""
    return getattr(model, "base_model_id", None) or getattr(model, "model_id", None) or names_of(model)[1]


def _flattened(body: Mapping[str, Any]) -> Body:
    return {**body, **(body.get("extra_body") or {})}


def _from_converse(request: Mapping[str, Any]) -> Body:
    inference, tools = request.get("inferenceConfig") or {}, request.get("toolConfig") or {}
    return {
        "temperature": inference.get("temperature"),
        "max_tokens": inference.get("maxTokens"),
        "tool_choice": next(iter(tools.get("toolChoice") or ()), None),
        "tools": [_block(tool.get("toolSpec", tool)) for tool in tools.get("tools") or ()],
        "system": [_block(block) for block in request.get("system") or ()],
        "messages": [
            {**message, "content": [_block(block) for block in message["content"]]} for message in request["messages"]
        ],
        **(request.get("additionalModelRequestFields") or {}),
    }


def _block(block: Mapping[str, Any]) -> Mapping[str, Any]:
    return {"cache_control": block["cachePoint"]} if "cachePoint" in block else block
