"""An agent's graph, built again with an observer around each hook."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from langchain.agents.middleware import AgentMiddleware

from stacklint.worker.describe.stack.hooks import user_function
from stacklint.worker.library.classes import is_a
from stacklint.worker.probe.rebuild import harmless_hooks, rebuilt, with_hooks
from stacklint.worker.probe.rehearsal.controls import control_hook
from stacklint.worker.probe.rehearsal.hook_calls import (
    HookCall,
    ModelHookCall,
    ToolHookCall,
    WrapperCall,
)
from stacklint.worker.probe.rehearsal.play import current_play
from stacklint.worker.runtime.frames import definition_of
from stacklint.worker.spy.tree import LiveAgent

own_request: ContextVar[Any] = ContextVar("own_request", default=None)
"""The agent's request, while its own model call is being made."""

_UNKNOWN_TOOL, _UNKNOWN_TOOLS = "is not a valid tool", "Unknown tools:"
_WRAPPERS: dict[str, type[WrapperCall]] = {"wrap_model_call": ModelHookCall, "wrap_tool_call": ToolHookCall}


class _Innermost(AgentMiddleware):
    @property
    def name(self) -> str:
        return "stacklint-rehearsal"

    def wrap_model_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        with _calling_the_model(request):
            return handler(request)

    async def awrap_model_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        with _calling_the_model(request):
            return await handler(request)


@contextlib.contextmanager
def _calling_the_model(request: Any) -> Iterator[None]:
    """Also finds a tool that a wrapper has added and the library does not know, by what the library says of it."""
    play, token = current_play(), own_request.set(request)
    for name, fault in play.added_tools.items() if not play.has_paused else ():  # At a pause, the caller may run it.
        if any(is_a(each, "ToolMessage") and f"{name} {_UNKNOWN_TOOL}" in each.text for each in request.messages):
            play.end_with_fault(replace(fault, cause="call"))
    try:
        yield
    except ValueError as error:
        for name, fault in play.added_tools.items():
            if repr(name) in str(error).partition(_UNKNOWN_TOOLS)[2].partition("\n")[0]:
                play.end_with_fault(replace(fault, cause="request"))
        raise
    finally:
        own_request.reset(token)


@functools.cache
def observed_graph(agent: LiveAgent) -> Any:
    """A root is given our checkpointer and store for each play, and a subagent takes its parent's."""
    assert agent.build
    saves = agent.build.arguments.get("checkpointer")
    stack = [
        with_hooks(each, {name: _observer(each, name) for name in harmless_hooks(each)}) for each in agent.middleware
    ]
    return rebuilt(
        agent, [*stack, _Innermost()], checkpointer=saves if isinstance(saves, bool) and agent.parent else None
    )


def _observer(layer: Any, name: str) -> Callable[..., Any]:
    method, written = getattr(layer, name), user_function(layer, name)[0]
    function = written if definition_of(written) and hasattr(written, "__code__") else None
    is_async = not name.startswith(("before", "after", "wrap"))
    hook = name[1:] if is_async else name

    def begin(given: Any, others: tuple[Any, ...]) -> tuple[HookCall, Callable[..., Any], tuple[Any, ...]]:
        is_left_out = current_play().mode.without == id(layer)
        called, own = (control_hook(layer, name), None) if is_left_out else (method, function)
        if hook not in _WRAPPERS:
            return HookCall(layer, hook, own, given), called, others
        hook_call = _WRAPPERS[hook](layer, hook, own, given)
        return hook_call, called, ((_async_handler if is_async else _handler)(hook_call, others[0]),)

    def observe(given: Any, /, *others: Any, **named: Any) -> Any:
        hook_call, called, others = begin(given, others)
        with hook_call.running():
            result = called(given, *others, **named)
        hook_call.returned(result)
        return result

    async def observe_async(given: Any, /, *others: Any, **named: Any) -> Any:
        hook_call, called, others = begin(given, others)
        with hook_call.running():
            result = await called(given, *others, **named)
        hook_call.returned(result)
        return result

    # LangGraph reads the signature, and LangChain the declared jumps.
    return functools.wraps(method)(observe_async if is_async else observe)


def _handler(hook_call: WrapperCall, inner: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def handler(req: Any) -> Any:
        with hook_call.handing_on(req):
            result = inner(req)
        hook_call.got(result)
        return result

    return handler


def _async_handler(hook_call: WrapperCall, inner: Callable[[Any], Any]) -> Callable[[Any], Any]:
    async def handler(req: Any) -> Any:
        with hook_call.handing_on(req):
            result = await inner(req)
        hook_call.got(result)
        return result

    return handler
