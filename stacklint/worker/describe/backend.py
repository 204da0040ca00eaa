"""Backends, described without reading a file or calling a server."""

from typing import Any

from stacklint.snapshot import Backend, Place
from stacklint.snapshot.backend import BackendKind
from stacklint.worker.creations import place_of
from stacklint.worker.tree import LiveAgent, is_a

_KINDS: dict[str, BackendKind] = {
    "CompositeBackend": "composite",
    "LocalShellBackend": "shell",
    "FilesystemBackend": "disk",
    "StateBackend": "state",
    "StoreBackend": "store",
    "SandboxBackendProtocol": "sandbox",
}


def file_backend(agent: LiveAgent) -> Any:
    """The backend of the agent's file tools. Of two sets of tools with equal names, the last one counts."""
    layers = agent.layers_of("FilesystemMiddleware")
    return getattr(layers[-1], "backend", None) if layers else None


def kind_of(backend: Any) -> BackendKind:
    return next((kind for name, kind in _KINDS.items() if is_a(backend, name)), "other")


def describe_backend(backend: Any, fallback: Place) -> Backend | None:
    if backend is None:
        return None
    kind, place = kind_of(backend), place_of(backend, fallback)
    on_disk = kind in ("disk", "shell")
    routes = {str(prefix): describe_backend(inner, place) for prefix, inner in _routes(backend).items()}
    return Backend(
        kind,
        type(backend).__name__,
        place,
        root=str(backend.cwd) if on_disk else None,
        virtual_mode=bool(backend.virtual_mode) if on_disk else None,
        default=describe_backend(backend.default, place) if kind == "composite" else None,
        routes={prefix: inner for prefix, inner in routes.items() if inner},
    )


def same_files(one: Any, other: Any) -> bool:
    """Whether two backends show the same files, as far as can be told. Unknown kinds are given the benefit."""
    kinds = {"disk" if kind == "shell" else kind for kind in (kind_of(one), kind_of(other))}
    if one is other or "other" in kinds:
        return True
    if len(kinds) > 1:
        return False
    if kinds == {"disk"}:
        return bool((one.cwd, bool(one.virtual_mode)) == (other.cwd, bool(other.virtual_mode)))
    routes, other_routes = _routes(one), _routes(other)
    return kinds != {"composite"} or (
        same_files(one.default, other.default)
        and routes.keys() == other_routes.keys()
        and all(same_files(inner, other_routes[prefix]) for prefix, inner in routes.items())
    )


def _routes(backend: Any) -> dict[Any, Any]:
    return dict(backend.routes) if kind_of(backend) == "composite" else {}
