"""The model in a rehearsal: each request is built by the provider's class, checked, and answered from the script."""

import ast
import json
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
from stacklint.worker.describe.tools.registered import tools_of
from stacklint.worker.guard import failures
from stacklint.worker.guard.stops import ChatCall
from stacklint.worker.library import names
from stacklint.worker.probe.rehearsal.decision_inputs import DecisionInputs
from stacklint.worker.probe.rehearsal.hook_calls import (
    MAX_ROUNDS,
    HookCall,
    ModelHookCall,
    current_hook_call,
    enclosing_wrapper,
    sources_of,
)
from stacklint.worker.probe.rehearsal.observing import own_request
from stacklint.worker.probe.rehearsal.play import AgentTurn, MessageEdit, current_play, current_turn
from stacklint.worker.probe.rehearsal.scripted_model import Offer, side_reply
from stacklint.worker.probe.rehearsal.tool_results import body_of, written_keys
from stacklint.worker.providers import client_arguments, decisions, host_of, read_request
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
    decisions.answer_from_now_on()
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
    result = _answer(ChatCall(model, messages, options))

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


def _answer(call: ChatCall) -> ChatResult:
    play, caller, request = current_play(), current_hook_call.get(), own_request.get()
    agent_turn = current_turn.get(play.root_turn)
    is_own = request is not None and caller is None
    wrapper = caller or (enclosing_wrapper() if is_own else None)
    depth = wrapper.depth + 1 if wrapper else 0
    who = "" if is_own else str(caller.layer.name) if caller else "a hook"
    try:
        arguments = client_arguments(call)
    except Exception as error:
        if breach := _client_breach(error, call):
            _blame(breach, call, agent_turn, caller)
        play.give_up(f"the model's client refuses a request: {failures.crash_of(error)}", place=agent_turn.agent.place)
    built = read_request(call, arguments)
    sent, host = built.sent, host_of(call.model)
    if (doubt := first_doubt(sent, host)) and _users_edit_behind(doubt, call, agent_turn, caller):
        sent = replace(sent, doubt=doubt.description)
    play.record("request", agent_turn, depth, middleware=who, request=sent)
    if breach := first_breach(sent, host):
        _blame(breach, call, agent_turn, caller, sent)
    if is_own:
        _count_request(agent_turn, sent)
        live = {tool_name(tool): tool for tool in (*tools_of(agent_turn.agent), *request.tools)}
        reply = agent_turn.model.next_reply(Offer(sent, built, call.options, live), play.filler)
    else:
        reply = side_reply(Offer(sent, built, call.options), play.filler, play.mode)
    calls: list[dict[str, Any]] = [
        {"name": each.tool, "args": each.args, "id": f"call_{play.new_id()}"} for each in reply.calls
    ]
    if reply.flaw == "unparsable":  # An open bracket alone would be repaired by some clients.
        calls = [each | {"args": json.dumps(each["args"]).replace("{", "{,", 1)} for each in calls]
    blocks = tuple(map(call_block, calls))
    play.record("reply", agent_turn, depth, middleware=who, text=reply.text, calls=blocks, flaw=reply.flaw)
    if reply.then_summarized:
        play.summarized, play.keeps_little = set(), True
    try:
        result = built.answer(NeutralReply(play.new_id(), reply.text or "", calls, reply.flaw == "cut-off"))
    except Exception as error:
        play.give_up(f"a made-up reply was not accepted: {failures.crash_of(error)}", place=agent_turn.agent.place)
    message = result.generations[0].message
    if play.mode.plain and isinstance(message.content, list) and (is_own or sent.api == "messages"):
        message.content = reply.text or ""
    if is_own:
        play.replies.append(message)
        play.scripted |= {written["id"]: each for written, each in zip(calls, reply.calls, strict=True)}
        play.writers.clear()
        if calls and agent_turn.agent.parent is None:
            play.last_calls = agent_turn.model.replied[-1]
    return result


def _count_request(agent_turn: AgentTurn, sent: Sent) -> None:
    agent_turn.jumps_since_request = 0
    if not agent_turn.model.is_improvising:
        return
    agent_turn.requests += 1
    agent_turn.forced = agent_turn.forced + 1 if sent.forces_tool else 0
    if agent_turn.forced == MAX_ROUNDS:
        forcing = (
            each for each in _wrappers() if each.passed.settings["tool_choice"] != each.received.settings["tool_choice"]
        )
        # A tool that returns a `Command` may end the turn, or write what the hook waits for.
        may_end = any(written_keys(body_of(tool)) == [] for tool in tools_of(agent_turn.agent))
        if (hook_call := next(forcing, None)) and not may_end:
            hook_call.looped(f"forces a tool call {MAX_ROUNDS} times in one turn", _forced_at(hook_call), "forced")
    if agent_turn.forced == MAX_ROUNDS or agent_turn.requests == MAX_IMPROVISED:
        current_play().give_up("no made-up answer was accepted, so the turn does not end", place=agent_turn.agent.place)


def _forced_at(hook_call: ModelHookCall) -> Place:
    """The hook's one call that sets `tool_choice`, or else where it hands the request on."""
    syntax = syntax_of(hook_call.function.__code__) if hook_call.function else None
    calls = [node for node in ast.walk(syntax) if isinstance(node, ast.Call)] if syntax else []
    setters = [call for call in calls if any(keyword.arg == "tool_choice" for keyword in call.keywords)]
    if len(setters) != 1:
        return hook_call.passed_at
    return Place("exact", (site_of(setters[0], hook_call.function.__code__.co_filename),))


def _wrappers() -> Iterator[ModelHookCall]:
    """The wrappers around the agent's own call, innermost first."""
    hook_call = enclosing_wrapper()
    while isinstance(hook_call, ModelHookCall):
        yield hook_call
        hook_call = hook_call.outer


def _client_breach(error: Exception, call: ChatCall) -> Breach | None:
    """What in the conversation has made the model's class raise."""
    if "system message" in str(error).lower():
        return Breach("client", "a system message stands in the middle of the conversation")
    breach = first_breach(replace(BuiltRequest(call, {}).sent, api="chat"))
    return breach if breach and breach.kind == "uncalled" else None


def _breach_with(messages: list[Any], call: ChatCall) -> Breach | None:
    opening = [message for message in call.messages[:1] if message.type == "system"]
    other = ChatCall(call.model, opening, call.options)
    try:
        other = replace(other, messages=convert_to_messages([*opening, *messages]))
        return first_breach(read_request(other, client_arguments(other)).sent, host_of(call.model))
    except Exception as error:
        return _client_breach(error, other)


def _blame(
    breach: Breach, call: ChatCall, agent_turn: AgentTurn, caller: HookCall | None, sent: Sent | None = None
) -> NoReturn:
    play, agent = current_play(), agent_turn.agent
    if (edit := _users_edit_behind(breach, call, agent_turn, caller)) is None:
        play.give_up(f"the provider would refuse a request ({breach.description}), and no hook of yours is the cause")
    if breach.kind == "empty" and (not edit.function or DecisionInputs(agent).of_whole(edit.function, edit.layer)):
        play.give_up(f"`{edit.layer.name}.{edit.hook}` makes an empty message of a made-up text", place=edit.place)
    model = sent.model if sent else type(call.model).__name__
    fault = Fault("refused", agent.route, breach.description, edit.place, str(edit.layer.name), edit.hook, model)
    play.end_with_fault(replace(fault, cause=breach.kind, related=sources_of(edit.place, edit.function)))


def _users_edit_behind(
    breach: Breach, call: ChatCall, agent_turn: AgentTurn, caller: HookCall | None
) -> MessageEdit | None:
    """None if the middleware to blame is one that the user neither wrote nor chose."""
    edit = _edit_behind(breach, call, agent_turn, caller)
    creation = creation_of(edit.layer) if edit else None
    return edit if edit and (edit.by_user or (creation and creation.direct)) else None


def _edit_behind(breach: Breach, call: ChatCall, agent_turn: AgentTurn, caller: HookCall | None) -> MessageEdit | None:
    """The wrapper that was given a sound conversation, or else the latest hook that touched the call in question."""
    if caller:
        return MessageEdit(caller.layer, caller.hook, caller.place(), bool(caller.function), function=caller.function)
    for hook_call in _wrappers():
        if hook_call.received.digests != hook_call.passed.digests and not _breach_with(
            hook_call.received.messages, call
        ):
            return MessageEdit(
                hook_call.layer,
                hook_call.hook,
                hook_call.passed_at,
                bool(hook_call.function),
                function=hook_call.function,
            )
    edits = current_play().edits.get(agent_turn.agent.route, [])
    return max(reversed(edits), key=lambda edit: (edit.by_user, breach.call_id in edit.call_ids), default=None)
