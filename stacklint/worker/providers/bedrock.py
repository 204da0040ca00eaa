"""Amazon Bedrock: the Converse API, which is read in Anthropic's terms, and Claude through InvokeModel."""

import io
import json
from collections.abc import Iterable
from typing import Any

from stacklint.worker.providers.anthropic import AnthropicRequest, MessagesRequest
from stacklint.worker.providers.base import (
    ChatClient,
    InterceptedRequest,
    JsonObject,
    NeutralReply,
    identifier_of,
)
from stacklint.worker.runtime.conversions import as_json


class ConverseRequest(InterceptedRequest, MessagesRequest):
    def read_body(self) -> JsonObject:
        request = self.arguments
        inference, tools = request.get("inferenceConfig") or {}, request.get("toolConfig") or {}
        output = (request.get("outputConfig") or {}).get("textFormat", {}).get("structure", {}).get("jsonSchema", {})
        return {
            "temperature": inference.get("temperature"),
            "top_p": inference.get("topP"),
            "max_tokens": inference.get("maxTokens"),
            "tool_choice": next(iter(tools.get("toolChoice") or ()), None),
            "tools": _translated(tools.get("tools") or ()),
            "system": _translated(request.get("system") or ()),
            "messages": [{**message, "content": _translated(message["content"])} for message in request["messages"]],
            "response_json_schema": json.loads(output.get("schema", "null")),
            **(request.get("additionalModelRequestFields") or {}),
        }

    def response(self, reply: NeutralReply) -> Any:
        body = self.reply_body(reply)
        return {
            "output": {"message": {"role": "assistant", "content": list(map(_converse_block, body["content"]))}},
            "stopReason": body["stop_reason"],
            "usage": self.usage("inputTokens", "outputTokens", "totalTokens"),
            "metrics": {"latencyMs": 0},
        }


class InvokeModelRequest(ConverseRequest):
    """`ChatBedrock` sends Anthropic's own body, unless it is set to hand the request to `ChatBedrockConverse`."""

    @classmethod
    def can_read(cls, model: Any) -> bool:
        return super().can_read(model) and (model.beta_use_converse_api or "claude" in identifier_of(model))

    def read_body(self) -> JsonObject:
        return super().read_body() if self.model.beta_use_converse_api else dict(json.loads(self.arguments["body"]))

    def response(self, reply: NeutralReply) -> Any:
        if self.model.beta_use_converse_api:
            return super().response(reply)
        usage = self.usage("x-amzn-bedrock-input-token-count", "x-amzn-bedrock-output-token-count")
        body = io.BytesIO(json.dumps(self.reply_body(reply)).encode())
        return {"body": body, "ResponseMetadata": {"HTTPHeaders": usage}}


def _translated(blocks: Iterable[JsonObject]) -> list[dict[str, Any]]:
    """A cache point is a block of its own in Converse, and for Anthropic a mark on the block before it."""
    translated: list[dict[str, Any]] = []
    for block in blocks:
        if "cachePoint" not in block:
            translated.append(_anthropic_block(block))
        elif translated and "cache_control" not in translated[-1]:
            translated[-1]["cache_control"] = block["cachePoint"]
        else:
            translated.append({"type": "cachePoint", "cache_control": block["cachePoint"]})
    return translated


def _anthropic_block(block: JsonObject) -> dict[str, Any]:
    match block:
        case {"text": text}:
            return {"type": "text", "text": text}
        case {"toolSpec": tool}:
            return {**tool, "input_schema": tool.get("inputSchema", {}).get("json", {})}
        case {"systemTool": tool}:
            return dict(tool)
        case {"toolUse": call}:
            return {**call, "type": "tool_use", "id": call.get("toolUseId")}
        case {"toolResult": result}:
            content = [as_json(part.get("text", part.get("json", ""))) for part in result.get("content", ())]
            return {"type": "tool_result", "tool_use_id": result.get("toolUseId"), "content": content}
    return {"type": next(iter(block), None)}


def _converse_block(block: JsonObject) -> JsonObject:
    if block["type"] == "tool_use":
        return {"toolUse": {"toolUseId": block["id"], "name": block["name"], "input": block["input"]}}
    if block["type"] == "thinking":
        return {"reasoningContent": {"reasoningText": {"text": block["thinking"], "signature": block["signature"]}}}
    return {"text": block["text"]}


CLIENTS = (
    ChatClient("langchain_aws", "ChatBedrockConverse", ConverseRequest, "bedrock", "endpoint_url"),
    ChatClient("langchain_aws", "ChatBedrock", InvokeModelRequest, "bedrock", "endpoint_url"),
    ChatClient("langchain_aws", "ChatAnthropicBedrock", AnthropicRequest, "bedrock"),
    ChatClient("langchain_aws", "ChatAnthropicMantle", AnthropicRequest, "bedrock"),
)
HOSTNAMES = {"bedrock": r"(.+\.)?bedrock[\w.-]*\.(amazonaws\.com|api\.aws)"}
