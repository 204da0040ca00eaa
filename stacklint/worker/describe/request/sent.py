"""The sent view, from what the probe's taps saw and from what the model's class built."""

import contextlib
import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from langchain_core.utils.function_calling import convert_to_openai_tool

from stacklint.snapshot import RESPONSE_FORMAT, USER, Fact, Layer, PromptPart, Request, SentTool
from stacklint.snapshot.request import RefusedTool, ResponseFormat
from stacklint.worker.describe.agent import prompt_text
from stacklint.worker.describe.request.blame import attempt, converter_for, format_rejection, refused_tools
from stacklint.worker.describe.request.model_call import describe_model_call
from stacklint.worker.describe.request.prompt import initial_parts, rewritten
from stacklint.worker.describe.request.response import StructuredOutput
from stacklint.worker.describe.request.wire import describe_wire
from stacklint.worker.describe.taps import RequestLog, TappedRequest
from stacklint.worker.guard import failures
from stacklint.worker.guard.stops import ChatCall
from stacklint.worker.library import names
from stacklint.worker.library.classes import library_base
from stacklint.worker.library.unknowns import reading
from stacklint.worker.providers import client_arguments, read_request
from stacklint.worker.providers.base import BuiltRequest, names_of, neutral_tool
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.conversions import tool_name
from stacklint.worker.spy.tree import LiveAgent, concrete

_UNTITLED = re.compile(r"^response_format_[0-9a-f]{4}$")
"""LangChain names an untitled schema at random, and two runs must give the same snapshot."""


def describe_request(agent: LiveAgent, trace: RequestLog, rejection: Exception | None) -> Request:
    sightings = trace.traversals[0]
    final = sightings[-1]
    called = trace.calls[0] if trace.calls and trace.calls[0].model is not None else None
    model = concrete(final.request.model) or (called and called.model)
    built, refused = BuiltRequest(ChatCall(None, []), {}), []
    with reading(agent, Fact.PAYLOAD):
        if called:
            arguments, refusal = attempt(lambda: client_arguments(called))
            if refusal and _is_ours(refusal):
                raise refusal
            if not refusal:  # An error in our own reading is no refusal, so the reading stands outside the attempts.
                built = read_request(called, arguments)
                _, refusal = attempt(built.check_with_sdk)
            rejection = refusal or rejection
        refused = list(_refused_tools(sightings, built, rejected=rejection is not None))
    call = wire = None
    with reading(agent, Fact.PAYLOAD):
        call = describe_model_call(agent, sightings, called, built, rejected=rejection is not None)
        wire = None if rejection else describe_wire(agent, sightings, built, call.place)
    output = response_format = None
    with reading(agent, Fact.RESPONSE_FORMAT):
        if final.request.response_format is not None:
            output = StructuredOutput(final.request)
            response_format = _response_format(agent, final, output, rejected=rejection is not None)
    skills, memory = {}, {}
    with reading(agent, Fact.SKILLS):
        loaded = _loaded(agent, final, "SkillsMiddleware", names.LOADED_SKILLS)
        skills = {str(skill["name"]): str(skill["path"]) for skill in loaded or ()}
    with reading(agent, Fact.MEMORY):
        loaded = _loaded(agent, final, "MemoryMiddleware", names.LOADED_MEMORY)
        memory = {str(path): str(text) for path, text in (loaded or {}).items()}
    return Request(
        ":".join(filter(None, names_of(model))) if model is not None else "",
        built.api,
        _prompt(agent, sightings, built),
        _sent_tools(agent, sightings, built, output),
        tuple(_layers(sightings)),
        tuple(str(getattr(message, "type", "human")) for message in final.request.messages),
        built.sent.forces_tool,
        built.allows_parallel,
        None if output is None else "provider" if output.is_native else "tool",
        built.response_schema,
        _cached_system(built),
        trace.traversals[1][-1].system_text if len(trace.calls) > 1 and len(trace.traversals) > 1 else None,
        skills,
        memory,
        failures.crash_of(rejection) if rejection else None,
        tuple(refused),
        response_format,
        format_on_model=built.format_on_model,
        call=call,
        wire=wire,
        on_vertex=built.on_vertex,
        thinking=built.thinking(),
    )


def _is_ours(error: Exception) -> bool:
    """It was raised where we call the model's class, which must have changed, and not inside that class."""
    *_, last = frames.entries(error)
    return frames.module_of(last.tb_frame).startswith("stacklint.worker.providers.")


def _cached_system(built: BuiltRequest) -> str | None:
    if (blocks := built.prompt_blocks()) is None:
        return None
    ends = [len(blocks)] if built.sent.caches_all else [end for end, block in enumerate(blocks, 1) if block.cached]
    return "".join(block.text for block in blocks[: ends[-1]]) if ends else None


def _loaded(agent: LiveAgent, final: TappedRequest, class_name: str, key: names.Private) -> Any:
    """What one of deepagents' loaders has put in the state."""
    is_loading = any(library_base(layer, class_name, "deepagents.") for layer in agent.middleware)
    if is_loading and key.name not in agent.graph.builder.channels:
        raise names.MissingName(key)
    return final.request.state.get(key.name)


def _refused_tools(sightings: list[TappedRequest], built: BuiltRequest, *, rejected: bool) -> tuple[RefusedTool, ...]:
    """Also among the tools that no provider's class converted: a middleware that counts tokens converts them too."""
    final = sightings[-1]
    if rejected:
        return tuple(refused_tools(final.tools, converter_for(concrete(final.request.model))))
    converted = set(map(tool_name, final.tools)) if built.api else set()
    others = [tool for tool in sightings[0].tools if tool_name(tool) not in converted and not isinstance(tool, dict)]
    return tuple(refused_tools(others, convert_to_openai_tool))


def _response_format(
    agent: LiveAgent, final: TappedRequest, output: StructuredOutput, *, rejected: bool
) -> ResponseFormat:
    rejection = format_rejection(concrete(final.request.model), output) if rejected else None
    return output.describe(agent.place.argument("response_format"), rejection)


def _layers(sightings: list[TappedRequest]) -> Iterator[Layer]:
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


def _sent_tools(
    agent: LiveAgent, sightings: list[TappedRequest], built: BuiltRequest, output: StructuredOutput | None
) -> tuple[SentTool, ...]:
    """LangChain puts the tools that carry the response schema last."""
    carriers = []
    with contextlib.suppress(Exception):  # The request's rejection tells why there are none.
        carriers = output.tools() if output else []
    sent = built.tools or [neutral_tool(tool) for tool in (*sightings[-1].tools, *carriers)]
    own, sources = len(sent) - len(carriers), _sources(agent, sightings)
    return (
        *(replace(tool, source=sources.get(tool.name, USER)) for tool in sent[:own]),
        *(
            replace(tool, name=_UNTITLED.sub("response_format_0000", tool.name), source=RESPONSE_FORMAT)
            for tool in sent[own:]
        ),
    )


def _sources(agent: LiveAgent, sightings: list[TappedRequest]) -> dict[str, str]:
    assert agent.build
    sources = {name: layer.middleware for layer in _layers(sightings) for name in layer.tools_added}
    sources |= {tool_name(tool): layer.name for layer in agent.middleware for tool in getattr(layer, "tools", ())}
    sources |= {tool_name(tool): USER for tool in agent.build.arguments.get("tools") or ()}
    return sources


def _prompt(agent: LiveAgent, sightings: list[TappedRequest], built: BuiltRequest) -> tuple[PromptPart, ...]:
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
    if (blocks := built.prompt_blocks()) is not None:
        text = "".join(block.text for block in blocks)
        # Some classes join the blocks with line breaks of their own, which would hide who wrote what.
        if "".join(text.split()) != "".join(sightings[-1].system_text.split()):
            parts = rewritten(parts, text, "messages")
    return tuple(parts)
