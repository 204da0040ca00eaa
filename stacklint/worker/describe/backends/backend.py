"""Backends, described without reading a file or calling a server."""

import contextlib
from dataclasses import replace
from typing import Any

from stacklint.snapshot import Backend, Place
from stacklint.snapshot.backend import BackendKind
from stacklint.worker.describe.backends import stores
from stacklint.worker.library import releases
from stacklint.worker.library.classes import is_a, library_base
from stacklint.worker.spy.creations import place_of
from stacklint.worker.spy.tree import LiveAgent

_KINDS: dict[str, BackendKind] = {
    "CompositeBackend": "composite",
    "LocalShellBackend": "shell",
    "FilesystemBackend": "disk",
    "StateBackend": "state",
    "StoreBackend": "store",
    "SandboxBackendProtocol": "sandbox",
}

_made_by_factory: dict[int, tuple[Any, Any]] = {}


def file_backend(agent: LiveAgent) -> Any:
    """The backend of the agent's file tools. Of two sets of tools with equal names, the last one counts."""
    layers = agent.layers_of("FilesystemMiddleware")
    return instance_of(getattr(layers[-1], "backend", None)) if layers else None


def instance_of(backend: Any) -> Any:
    """Before deepagents 0.7 a backend may be a factory. One that looks into the runtime stays as it is."""
    if not callable(backend) or is_a(backend, "BackendProtocol") or not stores.may_run_user_code():
        return backend
    if id(backend) not in _made_by_factory:
        made = backend
        with contextlib.suppress(BaseException):
            made = backend(stores.AbsentRuntime())
        _made_by_factory[id(backend)] = (backend, made)
    return _made_by_factory[id(backend)][1]


def kind_of(backend: Any) -> BackendKind:
    kind: BackendKind = next((kind for name, kind in _KINDS.items() if is_a(backend, name)), "other")
    return "other" if kind == "store" and not library_base(backend, "StoreBackend") else kind


def describe_backend(backend: Any, fallback: Place) -> Backend | None:
    if backend is None:
        return None
    kind, place = kind_of(backend), place_of(backend, fallback)
    on_disk = kind in ("disk", "shell")
    routes = {str(prefix): describe_backend(inner, place) for prefix, inner in _routes(backend).items()}
    described = Backend(
        kind,
        type(backend).__name__,
        place,
        root=str(backend.cwd) if on_disk else None,
        virtual_mode=bool(backend.virtual_mode) if on_disk else None,
        default=describe_backend(backend.default, place) if kind == "composite" else None,
        routes={prefix: inner for prefix, inner in routes.items() if inner},
        garbled_routes={prefix: listed for prefix in routes if (listed := _garbled_listing(prefix))},
    )
    if kind != "store":
        return described
    namespace, fault = stores.describe_namespace(backend, place)
    return replace(described, has_own_store=stores.has_own_store(backend), namespace=namespace, namespace_fault=fault)


def _garbled_listing(prefix: str) -> str | None:
    """Some releases cut the last character off a prefix, taking it for a slash."""
    from deepagents.backends import CompositeBackend

    if prefix.endswith("/"):
        return None
    routed = stores.scratch_backend({"/a.md": releases.file_data("a")})
    entries = releases.listing(CompositeBackend(stores.scratch_backend({}), {prefix: routed}), prefix)
    return next((entry["path"] for entry in entries if entry["path"] != f"{prefix}/a.md"), None)


def _routes(backend: Any) -> dict[Any, Any]:
    return dict(backend.routes) if kind_of(backend) == "composite" else {}


def backends_in(backend: Any) -> list[Any]:
    """The backend itself, and all behind its routes."""
    inner = [backend.default, *backend.routes.values()] if kind_of(backend) == "composite" else []
    return [backend, *(each for member in inner for each in backends_in(member))]
