"""The model in a rehearsal: each request is built by the provider's class, checked, and answered from the script."""

import ast
from collections.abc import AsyncIterator, Callable, Iterator
from copy import deepcopy
from dataclasses import replace
from typing import Any, NoReturn

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk, convert_to_messages
from langchain_core.outputs import ChatResult
from langchain_core.tools import BaseTool

from stacklint.snapshot import Place
from stacklint.snapshot.pairing import Breach, first_breach, first_doubt
from stacklint.snapshot.rehearsal import Fault, Sent
from stacklint.worker.guard import failures
from stacklint.worker.guard.stops import ModelCalled
from stacklint.worker.library import names
from stacklint.worker.probe.rehearsal.cues import Offer, side_reply
from stacklint.worker.probe.rehearsal.firings import (
    MAX_ROUNDS,
    Firing,
    ModelFiring,
    current_firing,
    enclosing_wrapper,
    sources_of,
)
from stacklint.worker.probe.rehearsal.observing import own_request
from stacklint.worker.probe.rehearsal.sight import Sight, tools_of
from stacklint.worker.probe.rehearsal.stage import Edit, Part, current_part, theatre
from stacklint.worker.probe.rehearsal.standins import body_of, written_keys
from stacklint.worker.providers import client_arguments, host_of, read_request
from stacklint.worker.providers.base import BuiltRequest, NeutralReply, call_block
from stacklint.worker.runtime.conversions import tool_name
from stacklint.worker.runtime.patching import intercept, intercept_in
from stacklint.worker.source.code import site_of
from stacklint.worker.source.functions import syntax_of
from stacklint.worker.spy.creations import creation_of

MAX_IMPROVISED = MAX_ROUNDS * 3

_converted: dict[object, tuple[Any, Any]] = {}
"""Each tool is held, so that its `id` is never reused."""


def install() -> None:
    intercept(BaseChatModel, names.GENERATE_CACHED.name, _generate)
    intercept(BaseChatModel, names.AGENERATE_CACHED.name, _generate)
    intercept(BaseChatModel, "stream", _stream)
    intercept(BaseChatModel, "astream", _stream_async)
    intercept_in("langchain_core.utils.function_calling", "convert_to_openai_tool", _convert_once)


def _convert_once(original: Callable[..., Any], /, tool: Any, **options: Any) -> Any:
    """Older releases build each tool's schema anew for every request, which would take most of a play's time."""
    if not isinstance(tool, BaseTool) or not isinstance(tool.args_schema, type):
        return original(tool, **options)
    key = (id(tool), tool.name, tool.description, tool.args_schema, *options.items())
    if key not in _converted:
        _converted[key] = tool, original(tool, **options)
    return deepcopy(_converted[key][1])


def _generate(
    original: Callable[..., Any], model: Any, messages: Any, /, run_manager: Any = None, **options: Any
) -> Any:
    """The library still finishes the reply, on a copy of the model that has no cache and goes nowhere."""
    result = _answer(ModelCalled(model, messages, options))

    async def later(*_: Any, **__: Any) -> ChatResult:
        return result

    copy = model.model_copy(update={"cache": False, "rate_limiter": None, "disable_streaming": True})
    vars(copy).update({names.GENERATE.name: lambda *_, **__: result, names.AGENERATE.name: later})
    return original(copy, messages, run_manager=run_manager)


def _stream(_original: object, model: Any, /, *args: Any, **kwargs: Any) -> Iterator[Any]:
    yield _as_chunk(model.invoke(*args, **kwargs))


async def _stream_async(_original: object, model: Any, /, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
    yield _as_chunk(await model.ainvoke(*args, **kwargs))


def _as_chunk(message: Any) -> AIMessageChunk:
    return AIMessageChunk(**{name: value for name, value in vars(message).items() if name != "type"})


def _answer(call: ModelCalled) -> ChatResult:
    stage, caller, request = theatre.now, current_firing.get(), own_request.get()
    part = current_part.get(stage.root_part)
    is_own = request is not None and caller is None
    wrapper = caller or (enclosing_wrapper() if is_own else None)
    depth = wrapper.depth + 1 if wrapper else 0
    who = "" if is_own else str(caller.layer.name) if caller else "a hook"
    try:
        arguments = client_arguments(call)
    except Exception as error:
        if breach := _client_breach(error, call):
            _blame(breach, call, part, caller)
        stage.give_up(f"the model's client refuses a request: {failures.crash_of(error)}", place=part.agent.place)
    built = read_request(call, arguments)
    sent, host = built.sent, host_of(call.model)
    if (doubt := first_doubt(sent, host)) and _users_edit_behind(doubt, call, part, caller):
        sent = replace(sent, doubt=doubt.description)
    stage.record("request", part, depth, middleware=who, request=sent)
    if breach := first_breach(sent, host):
        _blame(breach, call, part, caller, sent)
    if is_own:
        _count_request(part, sent)
        live = {tool_name(tool): tool for tool in (*tools_of(part.agent), *request.tools)}
        reply = part.cues.next_reply(Offer(sent, built, call.options, live), stage.inventor)
    else:
        reply = side_reply(Offer(sent, built, call.options), stage.inventor, stage.manner)
    calls: list[dict[str, Any]] = [
        {"name": each.tool, "args": each.args, "id": f"call_{stage.new_id()}"} for each in reply.calls
    ]
    stage.record("reply", part, depth, middleware=who, text=reply.text, calls=tuple(map(call_block, calls)))
    try:
        result = built.answer(NeutralReply(stage.new_id(), reply.text or "", calls))
    except Exception as error:
        stage.give_up(f"a made-up reply was not accepted: {failures.crash_of(error)}", place=part.agent.place)
    message = result.generations[0].message
    if stage.manner.plain and isinstance(message.content, list) and (is_own or sent.api == "messages"):
        message.content = reply.text or ""
    if is_own:
        stage.replies.append(message)
        stage.scripted |= {written["id"]: each for written, each in zip(calls, reply.calls, strict=True)}
        stage.writers.clear()
        if calls and part.agent.parent is None:
            stage.last_calls = part.cues.cued[-1]
    return result


def _count_request(part: Part, sent: Sent) -> None:
    part.jumps_since_request = 0
    if not part.cues.is_improvising:
        return
    part.requests += 1
    part.forced = part.forced + 1 if sent.forces_tool else 0
    if part.forced == MAX_ROUNDS:
        forcing = (
            each for each in _wrappers() if each.passed.settings["tool_choice"] != each.received.settings["tool_choice"]
        )
        # A tool that returns a `Command` may end the turn, or write what the hook waits for.
        may_end = any(written_keys(body_of(tool)) == [] for tool in tools_of(part.agent))
        if (firing := next(forcing, None)) and not may_end:
            firing.looped(f"forces a tool call {MAX_ROUNDS} times in one turn", _forced_at(firing), "forced")
    if part.forced == MAX_ROUNDS or part.requests == MAX_IMPROVISED:
        theatre.now.give_up("no made-up answer was accepted, so the turn does not end", place=part.agent.place)


def _forced_at(firing: ModelFiring) -> Place:
    """The hook's one call that sets `tool_choice`, or else where it hands the request on."""
    syntax = syntax_of(firing.function.__code__) if firing.function else None
    calls = [node for node in ast.walk(syntax) if isinstance(node, ast.Call)] if syntax else []
    setters = [call for call in calls if any(keyword.arg == "tool_choice" for keyword in call.keywords)]
    if len(setters) != 1:
        return firing.passed_at
    return Place("exact", (site_of(setters[0], firing.function.__code__.co_filename),))


def _wrappers() -> Iterator[ModelFiring]:
    """The wrappers around the agent's own call, innermost first."""
    firing = enclosing_wrapper()
    while isinstance(firing, ModelFiring):
        yield firing
        firing = firing.outer


def _client_breach(error: Exception, call: ModelCalled) -> Breach | None:
    """What in the conversation has made the model's class raise."""
    if "system message" in str(error).lower():
        return Breach("client", "a system message stands in the middle of the conversation")
    breach = first_breach(replace(BuiltRequest(call, {}).sent, api="chat"))
    return breach if breach and breach.kind == "uncalled" else None


def _breach_with(messages: list[Any], call: ModelCalled) -> Breach | None:
    opening = [message for message in call.messages[:1] if message.type == "system"]
    other = ModelCalled(call.model, opening, call.options)
    try:
        other.messages = convert_to_messages([*opening, *messages])
        return first_breach(read_request(other, client_arguments(other)).sent, host_of(call.model))
    except Exception as error:
        return _client_breach(error, other)


def _blame(breach: Breach, call: ModelCalled, part: Part, caller: Firing | None, sent: Sent | None = None) -> NoReturn:
    stage, agent = theatre.now, part.agent
    if (edit := _users_edit_behind(breach, call, part, caller)) is None:
        stage.give_up(f"the provider would refuse a request ({breach.description}), and no hook of yours is the cause")
    if breach.kind == "empty" and (not edit.function or Sight(agent).of_whole(edit.function, edit.layer)):
        stage.give_up(f"`{edit.layer.name}.{edit.hook}` makes an empty message of a made-up text", place=edit.place)
    model = sent.model if sent else type(call.model).__name__
    fault = Fault("refused", agent.route, breach.description, edit.place, str(edit.layer.name), edit.hook, model)
    stage.find(replace(fault, cause=breach.kind, related=sources_of(edit.place, edit.function)))


def _users_edit_behind(breach: Breach, call: ModelCalled, part: Part, caller: Firing | None) -> Edit | None:
    """None if the middleware to blame is one that the user neither wrote nor chose."""
    edit = _edit_behind(breach, call, part, caller)
    creation = creation_of(edit.layer) if edit else None
    return edit if edit and (edit.by_user or (creation and creation.direct)) else None


def _edit_behind(breach: Breach, call: ModelCalled, part: Part, caller: Firing | None) -> Edit | None:
    """The wrapper that was given a sound conversation, or else the latest hook that touched the call in question."""
    if caller:
        return Edit(caller.layer, caller.hook, caller.place(), bool(caller.function), function=caller.function)
    for firing in _wrappers():
        if firing.received.prints != firing.passed.prints and not _breach_with(firing.received.messages, call):
            return Edit(firing.layer, firing.hook, firing.passed_at, bool(firing.function), function=firing.function)
    edits = theatre.now.edits.get(part.agent.route, [])
    return max(reversed(edits), key=lambda edit: (edit.by_user, breach.call_id in edit.call_ids), default=None)
