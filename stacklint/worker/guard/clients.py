"""Common clients that connect from native code, where there is no audit event.

Only public names are patched, since those are the last to be renamed.
"""

import functools
from collections.abc import Callable
from typing import Any

from stacklint.worker.guard.refusals import refuse
from stacklint.worker.runtime.patching import intercept_in
from stacklint.worker.runtime.state import current

_DATABASES = {
    "psycopg2": ("connect",),
    "psycopg": ("connect", "Connection.connect", "AsyncConnection.connect"),
    # A pool connects in the background, so its caller would wait for the timeout and never see the refusal.
    "psycopg_pool": tuple(
        f"{pool}.{method}"
        for pool in ("ConnectionPool", "AsyncConnectionPool", "NullConnectionPool", "AsyncNullConnectionPool")
        for method in ("wait", "getconn")
    ),
}
_LOOP_ADDRESSES = {
    "create_connection": (1, "host"),
    "create_unix_connection": (1, "path"),
    "create_datagram_endpoint": (2, "remote_addr"),
    "getaddrinfo": (0, "host"),
    "getnameinfo": (0, "sockaddr"),
}
"""uvloop's methods, each with the position and the name of the argument that says where to."""


def install() -> None:
    for module, paths in _DATABASES.items():
        for path in paths:
            intercept_in(module, path, functools.partial(_refuse, "network", "a connection to a database"))
    for client in ("MongoClient", "AsyncMongoClient"):
        intercept_in("pymongo", f"{client}.__init__", _without_waiting, optional=True)
    for method, (position, name) in _LOOP_ADDRESSES.items():
        intercept_in("uvloop", f"Loop.{method}", functools.partial(_connect_loop, position, name))
    for method in ("subprocess_exec", "subprocess_shell"):
        intercept_in("uvloop", f"Loop.{method}", functools.partial(_refuse, "subprocess", "starting a process"))


def _refuse(permission: str, action: str, original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    if current.forbids(permission):
        refuse(permission, action)
    return original(*args, **kwargs)


def _without_waiting(original: Callable[..., None], /, *args: Any, **kwargs: Any) -> None:
    """pymongo connects in the background, and each query would wait 30 s for that."""
    original(*args, **kwargs | ({"serverSelectionTimeoutMS": 50} if current.forbids("network") else {}))


def _connect_loop(
    position: int, name: str, original: Callable[..., Any], loop: Any, /, *args: Any, **kwargs: Any
) -> Any:
    if current.forbids("network") and (address := args[position] if len(args) > position else kwargs.get(name)):
        host = address[0] if isinstance(address, tuple) else address
        refuse("network", f"a connection to {host.decode(errors='replace') if isinstance(host, bytes) else host}")
    return original(loop, *args, **kwargs)
