"""Calling a factory as the LangGraph server does."""

import inspect
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from stacklint.snapshot import Problem
from stacklint.worker.load.goal import goal
from stacklint.worker.load.made_up.arguments import required, written_function
from stacklint.worker.load.made_up.assumptions import assumptions
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.state import current, observed

THREAD_ID = "00000000-0000-4000-8000-000000000000"

_entered: list[Any] = []
"""Context managers and generators stay open: their agents are probed inside them, and then the process ends."""


def missing_arguments(factory: Any) -> list[str]:
    """The required parameters that the server would not fill."""
    return [parameter.name for parameter in required(factory) if parameter.name not in _roles(factory)]


def server_arguments(factory: Any, *, for_execution: bool = True) -> dict[str, Any]:
    roles = _roles(factory)
    if code := getattr(inspect.unwrap(factory), "__code__", None):
        assumptions.incomplete |= {(code.co_filename, code.co_firstlineno, name) for name in roles}
    return {
        name: _config() if role == "config" else _runtime(for_execution=for_execution) for name, role in roles.items()
    }


def takes_guessed_config(factory: Any) -> bool:
    """Only a parameter's name says that the server would fill it, so what it gets is as good as made up."""
    signature, is_served = str(inspect.signature(factory)), bool(current.job.served)
    return bool(_roles(factory)) and not (is_served or "RunnableConfig" in signature or "ServerRuntime" in signature)


def note_call(function: Any, result: Any = None) -> Any:
    """So that no call chain calls it again."""
    if code := getattr(written_function(function), "__code__", None):
        goal.entered[code.co_filename, code.co_firstlineno] = result
    return result


def call_factory(factory: Any, wait: Callable[[Any], Any]) -> Any:
    """Like the server, it may call a factory that takes the runtime twice."""
    note_call(factory)
    try:
        return settle(note_call(factory, factory(**server_arguments(factory))), wait)
    except Exception:
        if "runtime" not in _roles(factory).values():
            raise
    graph = settle(factory(**server_arguments(factory, for_execution=False)), wait)
    observed.gaps.append(
        Problem(
            "the factory failed when called for a run, so this is the graph that it gives for reading schemas",
            "supply what a run needs with `--allow` or the target's `before-import` setting",
            frames.definition_of(inspect.unwrap(factory)),
            "read-only-graph",
        )
    )
    return graph


def settle(result: Any, wait: Callable[[Any], Any]) -> Any:
    """Await, enter or start whatever a factory returned, until it is a value."""
    while True:
        _entered.append(result)
        if inspect.isawaitable(result):
            result = wait(result)
        elif hasattr(result, "invoke"):
            return result
        elif hasattr(result, "__aenter__"):
            result = wait(result.__aenter__())
        elif inspect.isasyncgen(result):
            result = wait(anext(result))
        elif hasattr(result, "__enter__"):
            result = result.__enter__()
        elif inspect.isgenerator(result):
            result = next(result)
        else:
            return result
        if result is _entered[-1]:
            return result


def _roles(factory: Any) -> dict[str, str]:
    parameters = inspect.signature(factory).parameters.values()
    is_served = getattr(factory, "__name__", "") in current.job.served
    roles = {each.name: _role(each) for each in parameters}
    # The server knows the runtime by its annotation, and gives the config to the other parameter, whatever its name.
    if is_served and len([role for role in roles.values() if role != "runtime"]) == 1:
        named = (each.name for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD))
        return {name: roles[name] or "config" for name in named}
    return {name: role for name, role in roles.items() if role}


def _role(parameter: inspect.Parameter) -> str:
    annotation = "" if parameter.annotation is parameter.empty else str(parameter.annotation)
    if "RunnableConfig" in annotation or "ServerRuntime" in annotation:
        return "config" if "RunnableConfig" in annotation else "runtime"
    # An optional `config` is the app's own, unless the server is known to call this factory.
    is_expected = parameter.default is parameter.empty or bool(current.job.served)
    is_plain = not annotation or "dict" in annotation.lower() or annotation.endswith("Any")
    return parameter.name if parameter.name in ("config", "runtime") and is_plain and is_expected else ""


def _config() -> dict[str, Any]:
    # Without these two keys, some factories return an empty stand-in that would lint clean.
    context = current.job.context
    return {"configurable": {"thread_id": THREAD_ID, "__is_for_execution__": True, **(context or {})}, "metadata": {}}


def _runtime(*, for_execution: bool) -> SimpleNamespace:
    from langgraph.store.memory import InMemoryStore

    runtime = SimpleNamespace(
        access_context="threads.create_run" if for_execution else "assistants.read",
        context=current.job.context,
        store=InMemoryStore(),
        user=None,
    )
    runtime.execution_runtime = runtime if for_execution else None
    return runtime
