"""Stands in for MCP servers that may not be contacted. Their tools are then unknown, not absent."""

import contextlib
import functools
from collections.abc import AsyncIterator, Callable
from types import SimpleNamespace
from typing import Any, Self

from stacklint.snapshot import Problem
from stacklint.worker.tracing import frames
from stacklint.worker.tracing.journal import journal
from stacklint.worker.tracing.patching import intercept_any, intercept_in, when_imported

_NO_SERVER = object()
_TRANSPORTS = (
    ("mcp.client.stdio", "stdio_client", "subprocess", 2),
    ("mcp.client.sse", "sse_client", "network", 2),
)
"""Module, function, the permission that it needs, and how many streams it yields."""
_STREAMABLE = [("mcp.client.streamable_http", name) for name in ("streamable_http_client", "streamablehttp_client")]


def install() -> None:
    for module, function, permission, streams in _TRANSPORTS:
        intercept_in(module, function, functools.partial(_connect, permission, streams))
    intercept_any(_STREAMABLE, functools.partial(_connect, "network", 3))
    intercept_in("mcp.client.websocket", "websocket_client", functools.partial(_connect, "network", 2), optional=True)
    when_imported("mcp.client.session", _patch_session)
    for method in ("__aenter__", "__aexit__", "list_tools"):
        intercept_in("langchain.mcp.adapter", f"MCPAdapter.{method}", _use_adapter, optional=True)


def _leave_out(permission: str) -> None:
    journal.tools_unknown = True
    place = frames.here()
    gap = Problem(
        "an MCP server was not contacted, so its tools are unknown",
        f"pass `--allow {permission}` to ask the server for them",
        place if place.sites else None,
        "mcp-tools",
    )
    journal.gaps.append(gap)


def _connect(permission: str, streams: int, original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    if not journal.forbids(permission):
        return original(*args, **kwargs)
    _leave_out(permission)

    @contextlib.asynccontextmanager
    async def connection() -> AsyncIterator[tuple[object, ...]]:
        yield (_NO_SERVER,) * streams

    return connection()


class _EmptySession:
    """A server that offers nothing."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        return None

    def __getattr__(self, name: str) -> Callable[..., Any]:
        async def answer(*_: Any, **__: Any) -> SimpleNamespace:
            nothing: dict[str, Any] = {key: [] for key in ("tools", "resources", "prompts", "messages", "contents")}
            return SimpleNamespace(**nothing, nextCursor=None, next_cursor=None, instructions=None)

        return answer


def _patch_session(module: Any) -> None:
    def new(cls: type, /, *args: Any, **kwargs: Any) -> Any:
        absent = any(value is _NO_SERVER for value in (*args, *kwargs.values()))
        return _EmptySession() if absent else object.__new__(cls)

    module.ClientSession.__new__ = staticmethod(new)


def _use_adapter(original: Callable[..., Any], adapter: Any, /, *args: Any, **kwargs: Any) -> Any:
    transport = type(getattr(adapter.client, "transport", None)).__name__
    permission = "subprocess" if "Stdio" in transport else "network"
    if transport == "FastMCPTransport" or not journal.forbids(permission):  # The first is a server in this process.
        return original(adapter, *args, **kwargs)
    if original.__name__ == "list_tools":
        _leave_out(permission)

    async def answer() -> Any:
        return {"__aenter__": adapter, "list_tools": []}.get(original.__name__)

    return answer()
