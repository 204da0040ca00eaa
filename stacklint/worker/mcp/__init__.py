"""MCP servers: one that may be contacted has its tool list recorded, and any other is stood in for.

Both happen on the streams between the SDK's session and its transport, which carry the same JSON-RPC in each release.
"""

import contextlib
import inspect
import sys
from collections.abc import AsyncIterator, Callable
from typing import Any

from stacklint.worker.load.made_up.confinement import Unconfined, may_make_up
from stacklint.worker.mcp import listing, lists
from stacklint.worker.mcp.addresses import address_of
from stacklint.worker.mcp.exchange import Exchange
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.patching import intercept_any, intercept_in
from stacklint.worker.runtime.state import current

_STREAMABLE = [("mcp.client.streamable_http", name) for name in ("streamable_http_client", "streamablehttp_client")]


def install() -> None:
    intercept_in("mcp.client.stdio", "stdio_client", _connect)
    intercept_in("mcp.client.sse", "sse_client", _connect)
    intercept_any(_STREAMABLE, _connect)
    intercept_in("mcp.client.websocket", "websocket_client", _connect, optional=True)


def _connect(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    job = current.job
    if not current.has_job or job.start.servers_to_ask:
        return original(*args, **kwargs)
    options = inspect.signature(original).bind(*args, **kwargs).arguments
    server, place = next(iter(options.values())), frames.here()
    address = address_of(server)
    exchange = Exchange(address, place)
    is_made_up = listing.is_made_up(address, server, place)
    if not current.forbids(address.permission) and not is_made_up:
        return _recorded(original(*args, **kwargs), exchange)
    is_answered = lists.listed_in_this_run(address) or address.key in job.start.server_errors
    if address.permission in job.allow and not (is_made_up or is_answered or lists.is_ambiguous(address)):
        listing.note_question(address, original, server, options)
    has_session_id = original.__name__.startswith("streamable") and not _is_second_major()
    return _stood_in(exchange, is_made_up=is_made_up, has_session_id=has_session_id)


def _is_second_major() -> bool:
    return "root" not in getattr(sys.modules["mcp.types"].JSONRPCMessage, "model_fields", ())


@contextlib.asynccontextmanager
async def _recorded(transport: Any, exchange: Exchange) -> AsyncIterator[tuple[Any, ...]]:
    async with transport as (incoming, outgoing, *rest):
        yield (_Overheard(incoming, exchange), outgoing, *rest)


class _Overheard:
    """The stream of a server's messages."""

    def __init__(self, stream: Any, exchange: Exchange) -> None:
        self._stream, self._exchange = stream, exchange

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def __aiter__(self) -> "_Overheard":
        return self

    async def __anext__(self) -> Any:
        return self._exchange.overheard(await anext(self._stream))

    async def receive(self) -> Any:
        return self._exchange.overheard(await self._stream.receive())

    async def __aenter__(self) -> "_Overheard":
        await self._stream.__aenter__()
        return self

    async def __aexit__(self, *details: object) -> Any:
        return await self._stream.__aexit__(*details)


@contextlib.asynccontextmanager
async def _stood_in(exchange: Exchange, *, is_made_up: bool, has_session_id: bool) -> AsyncIterator[tuple[Any, ...]]:
    import anyio  # The SDK has brought it.

    answers, incoming = anyio.create_memory_object_stream[Any](float("inf"))
    outgoing, requests = anyio.create_memory_object_stream[Any](float("inf"))
    exchange.stand_in(is_made_up=is_made_up)
    if not exchange.has_list and not may_make_up():  # The target would act on an empty list as if it were real.
        raise Unconfined

    class Answering:
        """Each request is answered as it is sent, so there is no task to outlive a target that is stopped."""

        def __getattr__(self, name: str) -> Any:
            return getattr(outgoing, name)

        async def send(self, request: Any) -> None:
            if (answer := exchange.answer(request)) is not None:
                answers.send_nowait(answer)

        async def __aenter__(self) -> "Answering":
            return self

        async def __aexit__(self, *_: object) -> None:
            return None

    with answers, incoming, outgoing, requests:
        yield (incoming, Answering(), *([lambda: None] if has_session_id else []))
