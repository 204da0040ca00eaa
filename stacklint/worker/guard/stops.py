"""Ends the target at the first thing that must not happen: running a graph, calling a model, waiting for a person."""

import builtins
import os
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NoReturn

from stacklint.worker import spy
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.patching import intercept, intercept_in
from stacklint.worker.runtime.state import Stop, current

probe_graph: ContextVar[Any] = ContextVar("probe_graph", default=None)
"""The one graph that may run."""
_NOT_FOR_THE_PROVIDER = (
    "callbacks", "tags", "metadata", "run_name", "run_id", "ls_structured_output_format", "structured_output_format",
)  # fmt: skip
DECISION_MODELS = {
    "langchain_core.decisions.base": "BaseDecisionModel",
    "langchain_openai.decisions.base": "OpenAIDecisions",
}


@dataclass(frozen=True)
class ChatCall:
    """What a chat model's `generate` was given."""

    model: Any
    messages: Any
    options: dict[str, Any] = field(default_factory=dict)


class ProbeStopped(BaseException):
    """Ends a probe at a chat model's call, or at any other stop. Not an `Exception`, which middleware would retry."""

    def __init__(self, action: str = "calls a model", call: ChatCall | None = None) -> None:
        self.action, self.call = action, call


def install() -> None:
    for method in ("invoke", "stream"):
        intercept_in("langgraph.pregel.main", f"Pregel.{method}", _run_graph)
    # Calling a coroutine function runs nothing yet, and `gather` should get to build all of its agents.
    intercept_in("langgraph.pregel.main", "Pregel.astream", _stream_graph_later)
    for method in ("generate", "agenerate", "stream", "astream", "astream_events"):
        intercept_in("langchain_core.language_models.chat_models", f"BaseChatModel.{method}", _call_model)
    intercept_in(
        "langchain_core.language_models.chat_models", "BaseChatModel.stream_events", _call_model, optional=True
    )
    for method in ("generate", "agenerate", "stream", "astream"):
        intercept_in("langchain_core.language_models.llms", f"BaseLLM.{method}", _call_model)
    for module, name in DECISION_MODELS.items():
        for method in ("invoke", "ainvoke"):
            intercept_in(module, f"{name}.{method}", _call_model, optional=True)
    intercept_in("uvicorn.main", "run", lambda *_, **__: stop(Stop("starts a server", frames.here())))
    for method in ("run", "run_async"):
        intercept_in("textual.app", f"App.{method}", _open_screen, optional=True)
    intercept(builtins, "input", lambda *_, **__: stop(Stop("waits for input", frames.here())))
    intercept(os, "_exit", _exit)


def stop(event: Stop) -> NoReturn:
    if spy.probing.get():
        raise ProbeStopped(event.action)
    assert current.control
    current.control.stop(event)


def _run_graph(original: Callable[..., Any], graph: Any, /, *args: Any, **kwargs: Any) -> Any:
    if graph is probe_graph.get():
        return original(graph, *args, **kwargs)
    stop(Stop.of_run(graph, args, kwargs, is_async=False))


def _stream_graph_later(original: Callable[..., Any], graph: Any, /, *args: Any, **kwargs: Any) -> Any:
    if graph is probe_graph.get():
        return original(graph, *args, **kwargs)
    event = Stop.of_run(graph, args, kwargs, is_async=True)

    async def stream() -> Any:
        yield stop(event)

    return stream()


def _call_model(original: Callable[..., Any], model: Any, /, *args: Any, **kwargs: Any) -> NoReturn:
    if spy.probing.get() and args and original.__name__.endswith("generate"):
        options = {name: value for name, value in kwargs.items() if name not in _NOT_FOR_THE_PROVIDER}
        raise ProbeStopped(call=ChatCall(model, args[0][0], options))
    stop(Stop("calls a model", frames.here()))


def _open_screen(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """An interface may build its agent once it is up."""
    return stop(Stop("waits for input", frames.here())) if spy.has_agent() else original(*args, **kwargs)


def _exit(original: Callable[[int], NoReturn], /, status: int) -> NoReturn:
    if not current.has_job or os.getpid() != current.pid:
        original(status)
    stop(Stop("exits", frames.here()))
