"""The hooks of a middleware, and the user's functions behind them."""

import inspect
from typing import Any

from stacklint.snapshot import Function, Hook
from stacklint.worker.frames import definition_of
from stacklint.worker.taps import hook_names

_DECORATORS = "langchain.agents.middleware.types"


def describe_hooks(layer: Any) -> tuple[Hook, ...]:
    hooks = []
    for name in hook_names(layer):
        function, decorator = user_function(layer, name)
        place = definition_of(function)
        written = Function(function.__name__, place, inspect.iscoroutinefunction(function)) if place else None
        hooks.append(Hook(name, written, decorator))
    return tuple(hooks)


def user_function(layer: Any, hook: str) -> tuple[Any, str | None]:
    """The function that does a hook's work, and the LangChain decorator that wraps it, if any."""
    method = getattr(type(layer), hook)
    if getattr(method, "__module__", None) == _DECORATORS and getattr(method, "__closure__", None):
        wrapped = inspect.getclosurevars(method).nonlocals.get("func", method)
        return inspect.unwrap(wrapped), method.__qualname__.partition(".")[0]
    return inspect.unwrap(method), None
