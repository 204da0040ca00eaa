"""Asks the provider's own class for its payload, and reads it."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from langchain_core.utils.function_calling import convert_to_json_schema, convert_to_openai_tool

from stacklint.snapshot import SentTool
from stacklint.snapshot.wire import Api
from stacklint.worker.guard.stops import ModelCalled
from stacklint.worker.library import names
from stacklint.worker.runtime.conversions import plain, text_of, tool_name
from stacklint.worker.spy.tree import is_a


@dataclass
class Payload:
    api: Api | None = None
    system: list[Any] | None = None
    """The system content, as strings and lists of blocks. None if it must be taken from the request."""
    tools: list[SentTool] | None = None
    forces_tool: bool = False
    response_schema: dict[str, Any] | None = None
    raw: Mapping[str, Any] = field(default_factory=dict)
    format_on_model: bool = False
    on_vertex: bool = False

    @property
    def thinking(self) -> bool | None:
        """Each server of DeepSeek and Qwen has a switch of its own."""
        body = {**self.raw, **_mapping(self.raw.get("extra_body"))} if self.api in ("chat", "responses") else {}
        template, reasoning = _mapping(body.get("chat_template_kwargs")), _mapping(body.get("reasoning"))
        switches = (
            _mapping(body.get("thinking")).get("type"),
            *(body.get("enable_thinking"), template.get("enable_thinking"), template.get("thinking")),
            *(reasoning.get("enabled"), reasoning.get("effort"), body.get("reasoning_effort")),
        )
        return next((switch not in (False, "disabled", "none") for switch in switches if switch is not None), None)

    @property
    def cached_system(self) -> str | None:
        blocks = [block for content in self.system or () if isinstance(content, list) for block in content]
        marked = [
            index for index, block in enumerate(blocks) if isinstance(block, Mapping) and block.get("cache_control")
        ]
        if self.raw.get("cache_control"):
            return "".join(map(text_of, self.system or ()))
        return text_of(blocks[: marked[-1] + 1]) if marked else None


def build_payload(call: ModelCalled) -> Payload:
    """Raises whatever the provider's class would raise on the way to the network."""
    model, options = call.model, call.options
    if is_a(model, "ChatAnthropic") or is_a(model, "BaseChatOpenAI"):
        builder = names.ANTHROPIC_PAYLOAD if is_a(model, "ChatAnthropic") else names.OPENAI_PAYLOAD
        raw = builder.of(model)(call.messages, **options)
        api: Api = "messages" if is_a(model, "ChatAnthropic") else "responses" if "input" in raw else "chat"
        messages = raw.get("messages") or raw.get("input") or []
        leading = [
            message for message in messages if message.get("role") in ("system", "developer") and api != "messages"
        ]
        system = [raw.get("system"), raw.get("instructions"), *(message["content"] for message in leading)]
        tools = [sent_tool(tool) for tool in raw.get("tools") or ()]
        on_model = ("response_format" in raw or "text_format" in raw) and "response_format" not in options
        return Payload(api, system, tools, forces_tool(raw.get("tool_choice")), _response_schema(raw), raw, on_model)
    if is_a(model, "ChatGoogleGenerativeAI"):
        raw = names.GEMINI_REQUEST.of(model)(call.messages, **options)
        return replace(
            _gemini_payload(raw["config"]), raw=raw, on_vertex=bool(getattr(model.client, "vertexai", False))
        )
    schema = options.get("response_json_schema") or _response_schema(options)
    return Payload(None, None, None, forces_tool(options.get("tool_choice")), plain(schema))


def check_with_sdk(payload: Payload) -> None:
    """Raises what OpenAI's SDK would: with a `response_format`, an unstreamed chat request takes only strict tools."""
    if payload.api == "chat" and "response_format" in payload.raw and not payload.raw.get("stream"):
        names.OPENAI_TOOL_CHECK.get()(payload.raw.get("tools") or [])


def _gemini_payload(config: Any) -> Payload:
    calling = config.tool_config.function_calling_config if config.tool_config else None
    return Payload(
        "gemini", None, None, calling is not None and calling.mode == "ANY", plain(config.response_json_schema)
    )


def neutral_tool(tool: Any) -> SentTool:
    """A tool in LangChain's own format, for a provider whose payload is unknown or was refused."""
    try:
        return sent_tool(convert_to_openai_tool(tool))
    except Exception:
        return SentTool(tool_name(tool), str(getattr(tool, "description", "")), built_in=isinstance(tool, Mapping))


def sent_tool(tool: Mapping[str, Any]) -> SentTool:
    inner = tool.get("function", tool)
    schema = inner.get("input_schema", inner.get("parameters"))
    built_in = schema is None and tool.get("type") != "function"
    description, deferred = str(inner.get("description") or ""), bool(tool.get("defer_loading"))
    return SentTool(tool_name(tool), description, plain(schema or {}), built_in=built_in, deferred=deferred)


def _mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {}


def forces_tool(choice: Any) -> bool:
    kind = choice.get("type") if isinstance(choice, Mapping) else choice
    return kind not in (None, False, "auto", "none", "allowed_tools")


def _response_schema(raw: Mapping[str, Any]) -> dict[str, Any] | None:
    nested = (raw.get(key) for key in ("output_config", "text"))
    formats = [raw.get("response_format"), raw.get("text_format"), *(entry.get("format") for entry in nested if entry)]
    for response_format in filter(None, formats):
        if isinstance(response_format, type):
            return dict(plain(_schema_of_class(response_format)))
        if schema := response_format.get("json_schema", response_format).get("schema"):
            return dict(plain(schema))
    return None


def _schema_of_class(schema: type) -> Any:
    """A class that is still in a payload is left to OpenAI's SDK, which makes it strict."""
    if "openai" not in sys.modules:
        return convert_to_json_schema(schema)
    return names.OPENAI_STRICT_FORMAT.get()(schema)["json_schema"]["schema"]
