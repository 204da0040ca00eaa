"""Calling a factory as the LangGraph server does."""

import inspect
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from stacklint.snapshot import Problem
from stacklint.worker.tracing import frames
from stacklint.worker.tracing.journal import journal

THREAD_ID = "00000000-0000-4000-8000-000000000000"

_entered: list[Any] = []
"""Context managers and generators stay open: their agents are probed inside them, and then the process ends."""


def missing_arguments(factory: Any) -> list[str]:
    """The required parameters that the server would not fill."""
    return [parameter.name for parameter in _required(factory) if not _role(parameter)]


def call_factory(factory: Any, wait: Callable[[Any], Any]) -> Any:
    parameters = [parameter for parameter in inspect.signature(factory).parameters.values() if _role(parameter)]

    def call(*, for_execution: bool) -> Any:
        supplied = {"config": _config(), "runtime": _runtime(for_execution=for_execution)}
        return settle(factory(**{parameter.name: supplied[_role(parameter)] for parameter in parameters}), wait)

    try:
        return call(for_execution=True)
    except Exception:
        if all(_role(parameter) != "runtime" for parameter in parameters):
            raise
    graph = call(for_execution=False)
    journal.gaps.append(
        Problem(
            "the factory failed when called for a run, so this is the graph that it gives for reading schemas",
            "supply what a run needs with `--allow` or the target's `before-import` setting",
            frames.definition_of(inspect.unwrap(factory)),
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


def _required(factory: Any) -> list[inspect.Parameter]:
    return [
        parameter
        for parameter in inspect.signature(factory).parameters.values()
        if parameter.default is parameter.empty
        and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]


def _role(parameter: inspect.Parameter) -> str:
    annotation = "" if parameter.annotation is parameter.empty else str(parameter.annotation)
    # An optional `config` is the app's own, unless the server is known to call this factory.
    is_expected = parameter.default is parameter.empty or bool(journal.job and journal.job.served)
    is_plain = not annotation or "dict" in annotation.lower() or annotation.endswith("Any")
    if "RunnableConfig" in annotation or (parameter.name == "config" and is_plain and is_expected):
        return "config"
    return (
        "runtime" if "ServerRuntime" in annotation or (parameter.name == "runtime" and is_plain and is_expected) else ""
    )


def _config() -> dict[str, Any]:
    # Without these two keys, some factories return an empty stand-in that would lint clean.
    context = journal.job.context if journal.job else None
    return {"configurable": {"thread_id": THREAD_ID, "__is_for_execution__": True, **(context or {})}, "metadata": {}}


def _runtime(*, for_execution: bool) -> SimpleNamespace:
    from langgraph.store.memory import InMemoryStore

    runtime = SimpleNamespace(
        access_context="threads.create_run" if for_execution else "assistants.read",
        context=journal.job.context if journal.job else None,
        store=InMemoryStore(),
        user=None,
    )
    runtime.execution_runtime = runtime if for_execution else None
    return runtime
