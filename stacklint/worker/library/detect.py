"""What the installed release does, found by trying it on objects of our own. None calls a model or the user's code.

A missing private name may mean an older release or a rename. A trial tells which, or raises.
"""

import functools
from collections import defaultdict
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any, Self

from stacklint.worker.library.classes import takes

_TINY_WINDOW = 100


@functools.cache
def jump_attribute() -> str:
    """The attribute in which a hook declares its jumps."""
    from langchain.agents.middleware.types import hook_config

    (name,) = vars(hook_config(can_jump_to=["end"])(lambda: None))
    return name


@functools.cache
def whole_state_channel() -> str:
    """The only channel of a graph whose state is a plain `dict`."""
    from langgraph.graph import StateGraph

    schema: Any = dict
    (name,) = StateGraph(schema).channels
    return name


@functools.cache
def runtime_key() -> str:
    """The key of a config's `configurable` under which `get_store` looks for the runtime."""
    from langchain_core.runnables.config import var_child_runnable_config
    from langgraph.config import get_store

    configurable: defaultdict[str, Any] = defaultdict(lambda: SimpleNamespace(store=None))
    token = var_child_runnable_config.set({"configurable": configurable})
    try:
        get_store()
    finally:
        var_child_runnable_config.reset(token)
    return next(iter(configurable), "")


@functools.cache
def replaces_by_name() -> bool:
    """Whether a middleware takes the place of the default of its name. Call it only while the spy looks away."""
    from deepagents import create_deep_agent
    from deepagents.middleware.patch_tool_calls import PatchToolCallsMiddleware

    try:
        create_deep_agent(_idle_model(), middleware=[PatchToolCallsMiddleware()])
    except (AssertionError, ValueError) as error:
        if "duplicate middleware" not in str(error):
            raise
        return False
    return True


@functools.cache
def guards_window() -> bool:
    """Whether deepagents' summarizer, without a trigger, still holds back a request that cannot fit."""
    from deepagents.backends import StateBackend
    from deepagents.middleware.summarization import SummarizationMiddleware
    from langchain.agents.middleware import AgentMiddleware, ModelRequest
    from langchain_core.messages import HumanMessage

    if SummarizationMiddleware.wrap_model_call is AgentMiddleware.wrap_model_call:
        return False  # It never sees a request.
    model = _idle_model(profile={"max_input_tokens": _TINY_WINDOW})
    backend: Any = StateBackend if takes(StateBackend, "runtime") else StateBackend()
    messages: Any = [HumanMessage("word " * _TINY_WINDOW * 10)]
    request: Any = ModelRequest(model=model, messages=messages, state={"messages": messages})
    sent: Any = []
    try:
        SummarizationMiddleware(model, backend=backend).wrap_model_call(request, sent.append)
    except Exception as error:
        if "overflow" not in type(error).__name__.lower():
            raise
    return not sent or sent[0].messages != messages


def keys_handed_back(keys: Iterable[str]) -> tuple[set[str], set[str]]:
    """Of these state keys: those that reach the parent when a subagent writes them, and when it only passes them on."""
    state = dict.fromkeys(keys, "value")
    return _delegate({}, state) & state.keys(), _delegate(state, {}) & state.keys()


class _Echo:
    """A subagent that returns its input, with some keys written."""

    def __init__(self) -> None:
        self.writes: dict[str, str] = {}

    def with_config(self, *_: Any, **__: Any) -> Self:
        return self

    def invoke(self, state: dict[str, Any], *_: Any, **__: Any) -> dict[str, Any]:
        from langchain_core.messages import AIMessage

        return {**state, **self.writes, "messages": [AIMessage("done")]}


@functools.cache
def _task_of_echo() -> tuple[Any, _Echo]:
    import deepagents
    from deepagents.backends import StateBackend

    middleware: Any = deepagents.SubAgentMiddleware
    echo = _Echo()
    older = {"default_model": None, "general_purpose_agent": False}
    layer = middleware(
        subagents=[{"name": "echo", "description": "Echo.", "runnable": echo}],
        **{"backend": StateBackend} if takes(middleware, "backend") else older,
    )
    return layer.tools[0].func, echo


def _delegate(state: dict[str, str], writes: dict[str, str]) -> set[str]:
    task, echo = _task_of_echo()
    echo.writes = writes
    runtime = SimpleNamespace(state={**state, "messages": []}, tool_call_id="trial", config={}, context=None)
    return set(task(description="Echo.", subagent_type="echo", runtime=runtime).update) - {"messages"}


def _idle_model(**settings: Any) -> Any:
    from langchain_core.language_models.fake_chat_models import FakeListChatModel

    return FakeListChatModel(responses=[], **settings)
