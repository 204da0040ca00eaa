"""An agent's graph, built again with an observer around each hook."""

import functools
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from langchain.agents.middleware import AgentMiddleware

from stacklint.worker.describe.stack.hooks import user_function
from stacklint.worker.probe.rebuild import harmless_hooks, rebuilt, with_hooks
from stacklint.worker.probe.rehearsal.hook_calls import HookCall, ModelHookCall, ToolHookCall, WrapperCall
from stacklint.worker.runtime.frames import definition_of
from stacklint.worker.spy.tree import LiveAgent

own_request: ContextVar[Any] = ContextVar("own_request", default=None)
"""The agent's request, while its own model call is being made."""

_WRAPPERS: dict[str, type[WrapperCall]] = {"wrap_model_call": ModelHookCall, "wrap_tool_call": ToolHookCall}


class _Innermost(AgentMiddleware):
    @property
    def name(self) -> str:
        return "stacklint-rehearsal"

    def wrap_model_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        token = own_request.set(request)
        try:
            return handler(request)
        finally:
            own_request.reset(token)

    async def awrap_model_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        token = own_request.set(request)
        try:
            return await handler(request)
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

    def begin(given: Any, others: tuple[Any, ...]) -> tuple[HookCall, tuple[Any, ...]]:
        if hook not in _WRAPPERS:
            return HookCall(layer, hook, function, given), others
        hook_call = _WRAPPERS[hook](layer, hook, function, given)
        return hook_call, ((_async_handler if is_async else _handler)(hook_call, others[0]),)

    def observe(given: Any, /, *others: Any, **named: Any) -> Any:
        hook_call, others = begin(given, others)
        with hook_call.running():
            result = method(given, *others, **named)
        hook_call.returned(result)
        return result

    async def observe_async(given: Any, /, *others: Any, **named: Any) -> Any:
        hook_call, others = begin(given, others)
        with hook_call.running():
            result = await method(given, *others, **named)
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
