"""The sent view, from what the probe's taps saw and from the provider's payload."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from stacklint.snapshot import RESPONSE_FORMAT, USER, Layer, PromptPart, Request, SentTool
from stacklint.worker import failures
from stacklint.worker.describe.agent import prompt_text
from stacklint.worker.describe.model import names_of
from stacklint.worker.describe.payload import Payload, build_payload, neutral_tool
from stacklint.worker.describe.prompt import initial_parts, rewritten
from stacklint.worker.describe.tools import tool_name
from stacklint.worker.taps import Sighting, Trace, text_of
from stacklint.worker.tree import LiveAgent


def describe_request(agent: LiveAgent, trace: Trace, rejection: Exception | None) -> Request:
    sightings = trace.passes[0]
    final = sightings[-1]
    payload = Payload()
    if trace.calls and trace.calls[0].model is not None:
        try:
            payload = build_payload(trace.calls[0])
        except Exception as error:
            rejection = error
    tools = _with_sources(agent, sightings, payload.tools or [neutral_tool(tool) for tool in _bound_tools(trace)])
    as_tool = any(tool.source == RESPONSE_FORMAT for tool in tools)
    state = final.request.state
    return Request(
        ":".join(filter(None, names_of(final.request.model))),
        payload.api,
        _prompt(agent, sightings, payload),
        tools,
        tuple(_layers(sightings)),
        tuple(str(getattr(message, "type", "human")) for message in final.request.messages),
        payload.forces_tool,
        None if final.request.response_format is None else "tool" if as_tool else "provider",
        payload.response_schema,
        payload.cached_system,
        trace.passes[1][-1].system_text if len(trace.calls) > 1 and len(trace.passes) > 1 else None,
        {str(skill["name"]): str(skill["path"]) for skill in state.get("skills_metadata") or ()},
        {str(path): str(text) for path, text in (state.get("memory_contents") or {}).items()},
        failures.crash_of(rejection) if rejection else None,
    )


def _bound_tools(trace: Trace) -> list[Any]:
    """The request's tools, and those that LangChain adds for the response schema."""
    tools = trace.passes[0][-1].tools
    known = set(map(tool_name, tools))
    bound = trace.calls[0].options.get("tools") if trace.calls else None
    added = [
        tool for tool in bound or () if isinstance(tool, dict) and "function" in tool and tool_name(tool) not in known
    ]
    return [*tools, *added]


def _layers(sightings: list[Sighting]) -> Iterator[Layer]:
    for before, after in itertools.pairwise(sightings):
        had, has = (dict.fromkeys(map(tool_name, sighting.tools)) for sighting in (before, after))
        changed = before.system_text != after.system_text
        layer = Layer(
            after.after.name,
            before.system_text if changed else None,
            after.system_text if changed else None,
            isinstance(after.system, str) and not isinstance(before.system, str),
            tuple(name for name in has if name not in had),
            tuple(name for name in had if name not in has),
        )
        if layer != Layer(layer.middleware):
            yield layer


def _with_sources(agent: LiveAgent, sightings: list[Sighting], sent: list[SentTool]) -> tuple[SentTool, ...]:
    assert agent.build
    sources = {name: layer.middleware for layer in _layers(sightings) for name in layer.tools_added}
    sources |= {tool_name(tool): layer.name for layer in agent.middleware for tool in getattr(layer, "tools", ())}
    sources |= {tool_name(tool): USER for tool in agent.build.arguments.get("tools") or ()}
    own = len(sightings[-1].tools) if sightings[-1].request.response_format is not None else len(sent)
    return tuple(
        replace(tool, source=sources.get(tool.name, USER) if index < own else RESPONSE_FORMAT)
        for index, tool in enumerate(sent)
    )


def _prompt(agent: LiveAgent, sightings: list[Sighting], payload: Payload) -> tuple[PromptPart, ...]:
    profile = agent.resolved.profile if agent.resolved else None
    forked = agent.spec is not None and agent.spec.get("mode") == "fork" and agent.kind == "declarative"
    author = agent.parent if forked and agent.parent else agent
    parts = initial_parts(
        sightings[0].system_text,
        prompt_text(author.declared.get("system_prompt")),
        getattr(profile, "base_system_prompt", None),
        getattr(profile, "system_prompt_suffix", None),
    )
    for sighting in sightings[1:]:
        parts = rewritten(parts, sighting.system_text, sighting.after.name)
    if payload.system is not None:
        parts = rewritten(parts, "".join(map(text_of, payload.system)), "messages")
    return tuple(parts)
