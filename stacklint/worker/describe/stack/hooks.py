"""The hooks of a middleware, and the user's functions behind them."""

import functools
import inspect
import warnings
from collections.abc import Iterator
from typing import Any

from langchain.agents.middleware import AgentMiddleware

from stacklint.snapshot import HOOKS, Fact
from stacklint.snapshot.hooks import JUMP_TARGETS, Calling, Function, Hook, Jumps, Members, Method
from stacklint.worker.library import detect, names
from stacklint.worker.library.unknowns import reading
from stacklint.worker.runtime.frames import definition_of
from stacklint.worker.source.functions import closure_of, values_named_by
from stacklint.worker.spy.tree import LiveAgent

_DECORATORS = "langchain.agents.middleware.types"
_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


def describe_hooks(layer: Any, agent: LiveAgent) -> tuple[Hook, ...]:
    return tuple(_describe_hook(layer, name, agent) for name in hook_names(layer))


def describe_members(layer: Any) -> Members:
    callables = [name for name, value in vars(layer).items() if callable(value) and not name.startswith("_")]
    return Members(_methods_of(type(layer).__mro__), tuple(callables))


@functools.cache
def _methods_of(lineage: tuple[type, ...]) -> tuple[Method, ...]:
    of_library = {name for base in lineage if not definition_of(base) for name in vars(base)}
    return tuple(
        Method(name, function, isinstance(member, staticmethod), name in of_library)
        for base in lineage
        for name, member in vars(base).items()
        if inspect.isfunction(member) or isinstance(member, staticmethod | classmethod)
        if (function := _written(_innermost(member)))
    )


def user_function(layer: Any, hook: str) -> tuple[Any, str | None]:
    """The function that does a hook's work, and the LangChain decorator that wraps it, if any."""
    called, decorator = called_and_decorator(layer, hook)
    return _innermost(called), decorator


def written_function(called: Any) -> Function | None:
    """The user's function behind a callable."""
    return _written(_innermost(called))


def _describe_hook(layer: Any, name: str, agent: LiveAgent) -> Hook:
    called, decorator = called_and_decorator(layer, name)
    function = _innermost(called)
    hook = Hook(name, _written(function), decorator)
    if hook.function is None:
        return hook
    jumps = Jumps() if hook.is_wrapper else _jumps(layer, hook.event, function)
    return Hook(name, hook.function, decorator, _calling(layer, hook, called, agent), jumps)


def called_and_decorator(layer: Any, hook: str) -> tuple[Any, str | None]:
    """What LangChain calls: the bound method, or whatever was given to a decorator, with that decorator's name."""
    method = getattr(type(layer), hook)
    if getattr(method, "__module__", None) == _DECORATORS and getattr(method, "__closure__", None):
        given = filter(callable, closure_of(method).values())
        return next(given, method), method.__qualname__.partition(".")[0]
    return getattr(layer, hook), None


def _peeled(called: Any) -> list[Any]:
    """A callable and each one inside it, outermost first."""
    layers: list[Any] = []
    while called is not None and not any(called is seen for seen in layers):
        layers.append(called)
        if isinstance(called, functools.partial):
            called = called.func
        elif inspect.ismethod(called):
            called = called.__func__
        elif callable(called) and definition_of(type(called)) and not hasattr(called, "__wrapped__"):
            called = type(called).__call__
        else:
            called = getattr(called, "__wrapped__", None)
    return layers


def _innermost(called: Any) -> Any:
    return _peeled(called)[-1] if called is not None else None


def _written(function: Any) -> Function | None:
    place = definition_of(function) if inspect.isfunction(function) else None
    return Function(function.__code__.co_name, place, inspect.iscoroutinefunction(function)) if place else None


def _calling(layer: Any, hook: Hook, called: Any, agent: LiveAgent) -> Calling:
    try:
        inner, outer = inspect.signature(called), inspect.signature(called, follow_wrapped=False)
    except (TypeError, ValueError) as error:
        # A method without a single parameter cannot even be bound.
        return Calling(mismatch="it takes no arguments" if inspect.ismethod(called) else str(error))
    wrappers = tuple(filter(None, map(_written, _peeled(called)[:-1])))
    mismatch = None
    with reading(agent, Fact.HOOK_SIGNATURES):
        mismatch = _mismatch(layer, hook, outer)
    return Calling(
        tuple(name for name, parameter in inner.parameters.items() if parameter.kind in _POSITIONAL),
        mismatch,
        inspect.iscoroutinefunction(called),
        wrappers,
    )


def _mismatch(layer: Any, hook: Hook, signature: inspect.Signature) -> str | None:
    positional = 2
    keywords: list[str] | None = []
    if hook.decorator == "dynamic_prompt":
        positional = 1
    elif not hook.decorator and not hook.is_wrapper:
        positional, keywords = 1, _injected(layer, hook.event)
    if keywords is None:
        return None
    try:
        signature.bind(*[None] * positional, **dict.fromkeys(keywords))
    except TypeError as error:
        return str(error)
    return None


def _injected(layer: Any, event: str) -> list[str] | None:
    """The keywords that LangGraph passes to both twins. It reads them off the sync one, if there is one."""
    runner, leader = names.NODE_RUNNER.get(), event if event in hook_names(layer) else f"a{event}"
    try:
        with warnings.catch_warnings(action="ignore"):
            node = runner(getattr(layer, leader))
    except (TypeError, ValueError):  # The leader has no signature, which is reported at that hook.
        return None
    return list(names.INJECTED.of(node))


def _jumps(layer: Any, event: str, function: Any) -> Jumps:
    jumping = [base for base in type(layer).__mro__[1:] if not definition_of(base) and _ever_jumps(layer, base)]
    inherited = next(filter(None, (_declared_jumps(base, event) for base in jumping)), ())
    # Only these words leave the worker: any other string could be a secret.
    variables = {
        name: str.__str__(value)
        for name, value in values_named_by(function, layer)
        if isinstance(value, str) and value.strip("_").lower() in JUMP_TARGETS
    }
    return Jumps(_declared_jumps(type(layer), event), inherited, variables)


def _ever_jumps(layer: Any, base: type) -> bool:
    """Some of the library's classes declare a jump that they never make, or make only under one setting."""
    if inspect.getattr_static(layer, "exit_behavior", "end") != "end":
        return False
    functions = filter(inspect.isfunction, vars(base).values())
    constants = [constant for function in functions for constant in function.__code__.co_consts]
    return any("jump_to" in (constant if isinstance(constant, tuple) else (constant,)) for constant in constants)


def _declared_jumps(owner: type, event: str) -> tuple[str, ...]:
    for name in (event, f"a{event}"):
        targets = getattr(getattr(owner, name, None), detect.jump_attribute(), None)
        if isinstance(targets, str):  # LangChain tests it with `in`, so a bare string works.
            return tuple(target for target in JUMP_TARGETS if target in targets) or (targets,)
        if isinstance(targets, list | tuple | set | frozenset):
            return tuple(sorted(str.__str__(target) for target in targets if isinstance(target, str)))
    return ()


def user_hooks(agent: LiveAgent) -> Iterator[tuple[Any, str, Any]]:
    """The middleware, the hook's name and the function, for each hook that the user wrote."""
    for layer in agent.middleware:
        for name in hook_names(layer):
            if definition_of(function := user_function(layer, name)[0]):
                yield layer, name, function


def hook_names(layer: Any) -> list[str]:
    """The hooks that LangChain will run: those that the class overrides."""
    names = (name for event in HOOKS for name in (event, f"a{event}"))
    return [name for name in names if getattr(type(layer), name, None) is not getattr(AgentMiddleware, name)]
