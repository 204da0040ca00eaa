"""Store backends, tried out on a scratch store. The user's own store is never written to."""

import inspect
from collections.abc import Mapping
from typing import Any, NoReturn

from stacklint.snapshot import Place
from stacklint.snapshot.backend import NamespaceFault
from stacklint.worker.library import names, releases
from stacklint.worker.library.classes import library_base
from stacklint.worker.runtime.frames import definition_of
from stacklint.worker.runtime.state import current

_DEFAULT_NAMESPACE = ("filesystem",)


class _NeedsRuntime(BaseException):
    """Passes any `getattr` default or `except` with which a factory would make do without a run."""


class AbsentRuntime:
    """Ends any factory whose result depends on the run."""

    def __getattr__(self, name: str) -> NoReturn:
        raise _NeedsRuntime


def may_run_user_code() -> bool:
    return current.job.probe


def scratch_backend(files: Mapping[str, Any]) -> Any:
    """A backend that holds the given file data, and works outside a graph."""
    from langgraph.store.memory import InMemoryStore

    store = InMemoryStore()
    for path, data in files.items():
        if isinstance(data, dict):
            store.put(_DEFAULT_NAMESPACE, str(path), data)
    return releases.store_backend(store, lambda _: _DEFAULT_NAMESPACE)


def given_store(backend: Any) -> Any:
    if not releases.backends_take_runtime():
        return names.OWN_STORE.of(backend)
    return None if isinstance(backend.runtime, AbsentRuntime) else backend.runtime.store


def has_own_store(backend: Any) -> bool:
    return given_store(backend) is not None or _overrides(backend, names.GET_STORE)


def describe_namespace(backend: Any, place: Place) -> tuple[tuple[str, ...] | None, NamespaceFault | None]:
    """The namespace if it is the same on every run, or else what is wrong with it, if anything is known to be."""
    if not releases.has_namespaces() or _overrides(backend, names.GET_NAMESPACE):
        return None, None
    factory, argument = names.NAMESPACE.of(backend), place.argument("namespace")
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


def _overrides(backend: Any, method: names.Private) -> bool:
    base = library_base(backend, "StoreBackend")
    return type(backend) is not base and method.of(type(backend)) is not method.of(base)


def _signature_error(factory: Any) -> str | None:
    try:
        inspect.signature(factory).bind(None)
    except TypeError as error:
        return f"TypeError: {error}"
    except ValueError:  # A built-in that has no signature.
        pass
    return None


def _error_on_write(namespace: Any) -> str | None:
    from langgraph.store.memory import InMemoryStore

    try:
        releases.store_backend(InMemoryStore(), namespace).write("/a.md", "a")
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return None
