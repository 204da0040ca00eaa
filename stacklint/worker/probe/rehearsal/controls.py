"""What runs in the place of a layer in a control play: its stock base class, or nothing."""

import inspect
from collections.abc import Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langgraph.config import get_config
from langgraph.runtime import get_runtime

from stacklint.worker.runtime.frames import definition_of


def stock_base(layer: Any) -> type | None:
    """The library's middleware that a class of the user's extends."""
    lineage = type(layer).__mro__
    base = next((each for each in lineage if issubclass(each, AgentMiddleware) and not definition_of(each)), None)
    return None if base in (type(layer), AgentMiddleware) else base


def has_own_hook(base: type | None, name: str) -> bool:
    return base is not None and getattr(base, name) is not getattr(AgentMiddleware, name)


def control_hook(layer: Any, name: str) -> Callable[..., Any]:
    """It is called as the layer's own hook would be."""
    base, is_wrapper = stock_base(layer), "wrap_" in name
    if base is None or not has_own_hook(base, name):
        if is_wrapper:
            return lambda request, handler: handler(request)
        return (lambda *_, **__: None) if name.startswith(("before", "after")) else _nothing
    stock: Any = object.__new__(base)
    stock.__dict__ = vars(layer)
    hook: Callable[..., Any] = getattr(stock, name)
    if is_wrapper:
        return hook
    # The subclass may ask for other arguments than its base does.
    injected = {"runtime": get_runtime(), "config": get_config()}
    wanted = {key: value for key, value in injected.items() if key in inspect.signature(hook).parameters}
    return lambda state, *_, **__: hook(state, **wanted)


async def _nothing(*_: Any, **__: Any) -> None:
    return None
