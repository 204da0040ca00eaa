"""The middleware that a probe adds to a stack."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from langchain.agents.middleware import AgentMiddleware

from stacklint.worker.guard.stops import ChatCall, ProbeStopped
from stacklint.worker.library.releases import system_of
from stacklint.worker.runtime.conversions import text_of
from stacklint.worker.runtime.frames import definition_of

_MODEL_ENTRIES = ("invoke", "ainvoke", "generate", "agenerate", "generate_prompt", "agenerate_prompt")


class Halted(BaseException):
    """Ends a probe that cannot reach the model, past any middleware that would retry or carry on."""

    def __init__(self, error: Exception | None = None) -> None:
        self.error = error


@dataclass(frozen=True)
class TappedRequest:
    """The request as it left one wrapper. Copied at once, because a later one may edit it in place."""

    after: Any
    request: Any
    system: Any
    system_text: str
    tools: list[Any]
    choices: dict[str, Any]
    """The request's model, tool choice and response format, and each of its `model_settings`."""


@dataclass
class RequestLog:
    traversals: list[list[TappedRequest]] = field(default_factory=list)
    """One list for each time that the outermost wrapper was entered."""
    calls: list[ChatCall] = field(default_factory=list)
    last: TappedRequest | None = None
    reached_model: bool = False


class Tap(AgentMiddleware):
    """Sees the request between two wrappers."""

    def __init__(self, trace: RequestLog, position: int, after: Any, *, innermost: bool, calls: int) -> None:
        self._trace, self._position, self._after = trace, position, after
        self._innermost, self._calls = innermost, calls

    @property
    def name(self) -> str:
        return f"stacklint-tap-{self._position}"

    def wrap_model_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        for remaining in reversed(range(self._calls)):
            self._see(request)
            try:
                self._hand_on(request, handler)
            except (Exception, ProbeStopped) as error:
                self._handle(error, remaining)
            else:
                break
        raise Halted

    async def awrap_model_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        for remaining in reversed(range(self._calls)):
            self._see(request)
            try:
                await self._hand_on(request, handler)
            except (Exception, ProbeStopped) as error:
                self._handle(error, remaining)
            else:
                break
        raise Halted

    def _see(self, request: Any) -> None:
        trace, system = self._trace, system_of(request)
        if self._position == 0:
            trace.traversals.append([])
        text = system if isinstance(system, str) else text_of(getattr(system, "content", None))
        choices = {name: getattr(request, name) for name in ("model", "tool_choice", "response_format")}
        choices |= request.model_settings or {}
        trace.last = TappedRequest(self._after, request, system, text, list(request.tools), choices)
        trace.traversals[-1].append(trace.last)
        trace.reached_model = self._innermost

    def _hand_on(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        """A model class of the user's that replaces these methods would never get to where calls are stopped."""
        methods = (getattr(type(request.model), name, None) for name in _MODEL_ENTRIES)
        if self._innermost and any(map(definition_of, methods)):
            raise ProbeStopped
        return handler(request)

    def _handle(self, error: Exception | ProbeStopped, remaining: int) -> None:
        if isinstance(error, Exception):
            raise Halted(error) from None
        if self._innermost:
            self._trace.calls.append(error.call or ChatCall(None, None))
        if not (remaining and self._trace.reached_model):
            raise error
