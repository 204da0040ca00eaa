"""One way to ask each thing whose API differs between releases."""

import functools
import importlib.metadata
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from stacklint.worker.library import names
from stacklint.worker.library.classes import library_base, takes


def system_of(request: Any) -> Any:
    """The system message of a `ModelRequest`. LangChain 1.0 holds a string, as it should there."""
    if hasattr(request, "system_message"):
        return request.system_message
    prompt = request.system_prompt
    return SimpleNamespace(content=prompt) if isinstance(prompt, str) else prompt


def capabilities_of(model: Any) -> Mapping[str, Any]:
    """A model's `profile`, if it has one."""
    try:
        profile = getattr(model, "profile", None)
    except ImportError:  # In langchain-core 1.0, profiles are a package of their own.
        return {}
    return profile if isinstance(profile, Mapping) else {}


def window_of(model: Any) -> int | None:
    window = capabilities_of(model).get("max_input_tokens")
    return window if isinstance(window, int) else None


def has_native_output(model: Any, tools: list[Any]) -> bool:
    """Whether LangChain gives a bare schema to the model's own structured output."""
    supports = names.HAS_NATIVE_OUTPUT.get()
    return bool(supports(model, tools=tools) if takes(supports, "tools") else supports(model))


def summarizer_engine(layer: Any) -> Any:
    """LangChain's summarizer: the layer itself, or the one that deepagents' class holds in an attribute."""
    (engine, *_) = (
        each for each in (layer, *vars(layer).values()) if library_base(each, "SummarizationMiddleware", "langchain.")
    )
    return engine


def has_fixed_trigger(summarizer: Any) -> bool:
    """The summarizer of LangChain 1.0 knows only a number of tokens."""
    return not hasattr(summarizer, "trigger") and hasattr(summarizer, "max_tokens_before_summary")


def trigger_clauses(summarizer: Any) -> list[Mapping[str, Any]]:
    """A summarizer fires when all the limits of any one clause are reached."""
    if names.TRIGGER_CLAUSES.is_in(summarizer):
        return list(names.TRIGGER_CLAUSES.of(summarizer))
    if has_fixed_trigger(summarizer):
        tokens = summarizer.max_tokens_before_summary
        return [{"messages": summarizer.messages_to_keep + 1} if tokens is None else {"tokens": tokens}]
    trigger = summarizer.trigger
    clauses = trigger if isinstance(trigger, list) else [] if trigger is None else [trigger]
    return [clause if isinstance(clause, Mapping) else dict([clause]) for clause in clauses]


@functools.cache
def durability_with_one_worker() -> str:
    """When a run should save. With `exit`, LangGraph 1.2 has a save wait for writes that are queued behind it."""
    return "sync" if importlib.metadata.version("langgraph").startswith("1.2.") else "exit"


def backends_take_runtime() -> bool:
    """Before deepagents 0.5, a backend is made for each call, and finds its store in that call's runtime."""
    from deepagents.backends import StoreBackend

    return not takes(StoreBackend, "store")


def has_namespaces() -> bool:
    """Whether the user can choose the namespace of a `StoreBackend`."""
    from deepagents.backends import StoreBackend

    return takes(StoreBackend, "namespace")


def store_backend(store: Any, namespace: Any) -> Any:
    """A `StoreBackend` that works outside a graph. It has the default namespace on a release that has no other."""
    from deepagents import backends

    make: Any = backends.StoreBackend
    if not backends_take_runtime():
        return make(store=store, namespace=namespace)
    return make(_runtime(store), namespace=namespace) if has_namespaces() else make(_runtime(store))


def bind_store(backend: Any, store: Any, namespace: Any) -> None:
    """Makes a `StoreBackend` work outside a graph."""
    setattr(backend, names.NAMESPACE.name, namespace)
    if backends_take_runtime():
        backend.runtime = _runtime(store)
    else:
        setattr(backend, names.OWN_STORE.name, store)


def _runtime(store: Any) -> Any:
    return SimpleNamespace(store=store, state={}, config={})


def file_data(text: str) -> dict[str, Any]:
    """A file as a backend stores it."""
    from deepagents.backends.utils import create_file_data

    return dict(create_file_data(text))


def listing(backend: Any, folder: str) -> list[Any]:
    return list((backend.ls(folder).entries or ()) if hasattr(backend, "ls") else backend.ls_info(folder))


def validate_path(path: str) -> str:
    """A path as the file tools normalise it. Raises `ValueError` if they refuse it."""
    from deepagents.backends import utils

    validate = utils.validate_path if hasattr(utils, "validate_path") else names.OLD_VALIDATE_PATH.get()
    return str(validate(path))
