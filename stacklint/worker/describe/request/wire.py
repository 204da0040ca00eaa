"""What a provider judges a request by, as the model's own client builds it."""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import AIMessage, ToolMessage

from stacklint.snapshot import Place
from stacklint.snapshot.wire import Wire
from stacklint.worker.describe.request.cache_marks import describe_cache_marks
from stacklint.worker.describe.taps import TappedRequest
from stacklint.worker.guard.stops import ChatCall
from stacklint.worker.providers import client_arguments, read_request
from stacklint.worker.providers.base import BuiltRequest, JsonObject, as_mapping, neutral_tool
from stacklint.worker.runtime.conversions import plain, tool_name
from stacklint.worker.spy.tree import LiveAgent

_SETTINGS = ("temperature", "top_p", "top_k", "max_tokens", "thinking", "enable_thinking", "reasoning_effort")


def describe_wire(agent: LiveAgent, sightings: list[TappedRequest], built: BuiltRequest, model: Place) -> Wire | None:
    if built.api is None:
        return None
    sent = {tool.name for tool in built.sent.tools}
    dropped = [tool for tool in sightings[-1].tools if built.api == "messages" and tool_name(tool) not in sent]
    reply = _reply_sent_back(agent, built.call) if built.api == "chat" else {}
    return Wire(
        built.api,
        _settings(built.body, built.model),
        built.sent.forces_tool,
        describe_cache_marks(agent, sightings, built.body, model),
        {tool.name: tool.parameters for tool in map(neutral_tool, dropped)},
        reply.get("name"),
        "reasoning_content" in reply,
        is_converse="toolConfig" in built.arguments,
    )


def _settings(body: JsonObject, model: Any) -> dict[str, Any]:
    headers = {**(getattr(model, "default_headers", None) or {}), **(body.get("extra_headers") or {})}
    betas = [
        *(body.get("betas") or body.get("anthropic_beta") or ()),
        *(str(value) for name, value in headers.items() if name.lower() == "anthropic-beta"),
    ]
    given = body.get("response_format")
    kind = given.get("type") if isinstance(given, Mapping) else given and "json_schema"
    settings = {name: body.get(name) for name in _SETTINGS} | {"betas": betas or None, "response_format": kind}
    settings["reasoning_effort"] = settings["reasoning_effort"] or as_mapping(body.get("reasoning")).get("effort")
    return {name: plain(value) for name, value in settings.items() if value is not None}


def _reply_sent_back(agent: LiveAgent, call: ChatCall) -> Mapping[str, Any]:
    """A reply that reasons and calls a tool, as the client puts it in the next request."""
    assert agent.build
    name = agent.build.arguments.get("name")
    reply = AIMessage(
        "",
        name=str(name) if name else None,
        tool_calls=[{"name": "ping", "args": {}, "id": "call_1"}],
        additional_kwargs={"reasoning_content": "Thinking."},
    )
    later = ChatCall(call.model, [*call.messages, reply, ToolMessage("pong", tool_call_id="call_1")], call.options)
    messages = read_request(later, client_arguments(later)).body["messages"]
    return next((each for each in reversed(messages) if each.get("tool_calls")), {})
