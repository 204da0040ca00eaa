"""Store backends, tried out on a scratch store. The user's own store is never written to."""

import inspect
from collections.abc import Mapping
from typing import Any, NoReturn

from stacklint.snapshot import Place
from stacklint.snapshot.backend import NamespaceFault
from stacklint.worker.tracing.frames import definition_of
from stacklint.worker.tracing.journal import journal


class _NeedsRuntime(BaseException):
    """Passes any `getattr` default or `except` with which a factory would make do without a run."""


class AbsentRuntime:
    """Ends any factory whose result depends on the run."""

    def __getattr__(self, name: str) -> NoReturn:
        raise _NeedsRuntime


def may_run_user_code() -> bool:
    return journal.job is None or journal.job.probe


def scratch_backend(files: Mapping[str, Any]) -> Any:
    """A backend that holds the given file data, and works outside a graph."""
    from deepagents.backends import StoreBackend
    from langgraph.store.memory import InMemoryStore

    store = InMemoryStore()
    for path, data in files.items():
        if isinstance(data, dict):
            store.put(("files",), str(path), data)
    return StoreBackend(store=store, namespace=lambda _: ("files",))


def has_own_store(backend: Any) -> bool:
    # Without the attribute nothing can be said, and so nothing is reported.
    return getattr(backend, "_store", True) is not None or _overrides(backend, "_get_store")


def describe_namespace(backend: Any, place: Place) -> tuple[tuple[str, ...] | None, NamespaceFault | None]:
    """The namespace if it is the same on every run, or else what is wrong with it, if anything is known to be."""
    if not hasattr(backend, "_namespace") or _overrides(backend, "_get_namespace"):
        return None, None
    factory, argument = backend._namespace, place.argument("namespace")
    if not callable(factory):
        error = _error_on_write(factory)
        return None, NamespaceFault("not-callable", error, argument) if error else None
    if error := _signature_error(factory):
        return None, NamespaceFault("signature", error, argument)
    if not may_run_user_code():
        return None, None
    try:
        namespace = factory(AbsentRuntime())
    except BaseException:
        return None, None
    labels = tuple(namespace) if isinstance(namespace, tuple | list | str) else ()
    if any(label is None or label == "" for label in labels):
        return None, None  # A variable that each request sets.
    if error := _error_on_write(lambda _: namespace):
        texts = (namespace,) if isinstance(namespace, str) else labels
        dotted = next((label for label in texts if isinstance(label, str) and "." in label), None)
        return None, NamespaceFault("value", error, argument, dotted, definition_of(factory))
    return labels, None


def _overrides(backend: Any, method: str) -> bool:
    return not getattr(getattr(backend, method, None), "__module__", "").startswith("deepagents.")


def _signature_error(factory: Any) -> str | None:
    try:
        inspect.signature(factory).bind(None)
    except TypeError as error:
        return f"TypeError: {error}"
    except ValueError:  # A built-in that has no signature.
        pass
    return None


def _error_on_write(namespace: Any) -> str | None:
    from deepagents.backends import StoreBackend
    from langgraph.store.memory import InMemoryStore

    try:
        StoreBackend(store=InMemoryStore(), namespace=namespace).write("/a.md", "a")
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return None
