"""One module for each provider's API: whose server a model talks to, how its request is read, and how it is answered.

The model's own class builds each request and parses each reply, so that only the network is left out. A class that no
module knows is handled by `BuiltRequest` itself, and has no `api`.
"""

import re
from typing import Any
from urllib.parse import urlsplit

from stacklint.snapshot.wire import OTHER_HOST, Host
from stacklint.worker.guard.stops import ChatCall
from stacklint.worker.providers import anthropic, bedrock, compatible, gemini, openai
from stacklint.worker.providers.base import BuiltRequest, ChatClient, JsonObject
from stacklint.worker.runtime.state import current

_MODULES = (anthropic, bedrock, compatible, gemini, openai)
_CLIENTS = {(client.package, client.name): client for module in _MODULES for client in module.CLIENTS}
_HOSTNAMES = {host: pattern for module in _MODULES for host, pattern in module.HOSTNAMES.items()}
_MADE_UP = "placeholder.invalid"


def client_arguments(call: ChatCall) -> JsonObject:
    """What the model's class hands to its SDK. Raises whatever it would raise on the way to the network."""
    return _reader_of(call.model).build(call)


def read_request(call: ChatCall, arguments: JsonObject) -> BuiltRequest:
    return _reader_of(call.model)(call, arguments)


def replies_in_blocks(model: Any) -> bool:
    """Whether even a reply of plain text has a list as its `content`, when no tool is bound."""
    return getattr(model, "output_version", None) == "v1" or _reader_of(model).replies_in_blocks(model)


def host_of(model: Any) -> Host | None:
    """None for a gateway, a local server, or a client that we do not know."""
    if (client := _client_of(model)) is None:
        return None
    host = host_at(url) if (url := _url_of(model)) else client.default_host
    return None if host == OTHER_HOST else host


def host_at(url: str) -> Host | None:
    """The `hosts` setting comes first, and there an entry with the port."""
    address, given = _address(url), current.job.hosts
    name = re.sub(r":\d*$", "", address)
    known = (host for host, pattern in _HOSTNAMES.items() if re.fullmatch(pattern, name))
    return given.get(address) or given.get(name) or next(known, None)


def gateway_of(model: Any) -> str | None:
    """The name and port of the model's server, if that is not known."""
    url = _url_of(model)
    return (_address(url) or None) if url and host_at(url) is None else None


def _address(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2].lower()


def _url_of(model: Any) -> str:
    """Empty if the model has no address of its own, or one that we made up."""
    if (client := _client_of(model)) is None:
        return ""
    url = str((getattr(model, client.url_field, None) if client.url_field else client.reader.url_of(model)) or "")
    return "" if _MADE_UP in url else url


def is_redirected(model: Any) -> bool:
    """Whether a class that has a server of its own was sent to one that we do not know."""
    client = _client_of(model)
    return bool(client and client.default_host) and host_of(model) is None


def _reader_of(model: Any) -> type[BuiltRequest]:
    client = _client_of(model)
    return client.reader if client and client.reader.can_read(model) else BuiltRequest


def _client_of(model: Any) -> ChatClient | None:
    """The package counts too, since many projects have a `ChatOpenRouter` of their own."""
    keys = ((base.__module__.partition(".")[0], base.__name__) for base in type(model).__mro__)
    return next((_CLIENTS[key] for key in keys if key in _CLIENTS), None)
