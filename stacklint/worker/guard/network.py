"""No connection, no name lookup and no listening port."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from stacklint.worker.guard.refusals import refuse
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.patching import intercept
from stacklint.worker.runtime.state import current, observed

_SHORT_SLEEP = 0.005


def install() -> None:
    intercept(time, "sleep", _sleep)
    asyncio.sleep = _async_sleep


def connect(_socket: Any, address: Any, *_: Any) -> None:
    # On Windows, an event loop connects a pair of its own sockets.
    if current.forbids("network") and address and "socketpair" not in next(frames.stack()).f_code.co_name:
        refuse("network", f"a connection to {address[0] if isinstance(address, tuple) else address}")


def _resolve(host: Any, *_: Any) -> None:
    if current.forbids("network") and host:
        name = host.decode(errors="replace") if isinstance(host, bytes) else host
        refuse("network", f"a connection to {name}")


def _bind(_socket: Any, address: Any) -> None:
    if current.forbids("network") and isinstance(address, tuple) and address[1]:
        refuse("network", f"a server on port {address[1]}")


def _backoff(seconds: float) -> float:
    """Waiting to retry a blocked connection is pointless."""
    blocked = any(refusal.permission == "network" for refusal in observed.blocked)
    return min(seconds, _SHORT_SLEEP) if blocked else seconds


def _sleep(original: Callable[[float], None], seconds: float, /) -> None:
    original(_backoff(seconds))


_real_async_sleep = asyncio.sleep


async def _async_sleep(delay: float, result: Any = None) -> Any:
    return await _real_async_sleep(_backoff(delay), result)


EVENTS: dict[str, Callable[..., None]] = {
    "socket.connect": connect,
    "socket.sendto": connect,
    "socket.sendmsg": connect,
    "socket.bind": _bind,
    "socket.getaddrinfo": _resolve,
    "socket.gethostbyname": _resolve,
    "socket.gethostbyaddr": _resolve,
    "socket.getnameinfo": lambda address: _resolve(address[0]),
}
