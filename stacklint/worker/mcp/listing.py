"""Asking an MCP server for its tools on behalf of a process that makes things up, and so may contact nothing.

That process writes down how the server is reached, and the job starts again as a process that runs none of the target's
code. It asks, and the job starts a third time, with the lists.
"""

import asyncio
import contextlib
import importlib
import inspect
import os
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import urlsplit

from stacklint.job import Job
from stacklint.secrets import PLACEHOLDER
from stacklint.snapshot import Place
from stacklint.snapshot.assumption import MARKER
from stacklint.snapshot.particulars import ServerTools
from stacklint.worker.guard import failures
from stacklint.worker.load.made_up.assumptions import assumptions
from stacklint.worker.load.made_up.dependence import Dependence
from stacklint.worker.load.outside import is_spelled_out
from stacklint.worker.mcp.addresses import Address
from stacklint.worker.mcp.lists import with_answer
from stacklint.worker.runtime.restarts import may_start_again, start_again
from stacklint.worker.source.code import at_site

MAX_PAGES = 1000
_CLIENTS_OWN_HEADERS = ("accept", "accept-encoding", "connection", "content-length", "host", "user-agent")


@dataclass(frozen=True)
class ServerQuery:
    name: str
    key: str
    module: str
    function: str
    """The SDK's transport."""
    server: Any
    """The URL, or the fields of `StdioServerParameters`."""
    headers: dict[str, str] = field(default_factory=dict)


questions: dict[str, ServerQuery] = {}
"""By key, the servers that this process would have asked."""


def is_made_up(address: Address, server: Any, place: Place) -> bool:
    """A made-up number or choice leaves no mark, so an address that may rest on one must be written out somewhere."""
    environment = getattr(server, "env", None) or {}
    words = [*address.words, str(getattr(server, "cwd", None) or ""), *environment.values()]
    texts = [each.text for each in assumptions.made if each.is_telling]
    if any(MARKER in word or ".invalid" in word or any(text in word for text in texts) for word in words):
        return True
    if any(PLACEHOLDER in word for word in address.words if "://" in word):
        return True
    if any(word in text for word in address.words if "://" in word for text in assumptions.example_files):
        return True
    call = at_site(place.sites[0]) if place.sites else None
    may_rest = bool(assumptions.made) and (call is None or bool(Dependence(place.sites, {}).of(call)))
    suspects = (word for word in words if word and (may_rest or not assumptions.numbers.isdisjoint(_numbers_in(word))))
    return not all(Path(word).exists() or is_spelled_out(word) for word in suspects)


def _numbers_in(word: str) -> list[str]:
    """Not those of an IP address."""
    return re.findall(r"(?<![\w.])\d+(?![\w.])", word)


def note_question(address: Address, transport: Callable[..., Any], server: Any, options: dict[str, Any]) -> None:
    if hasattr(server, "command"):
        server = server.model_dump(mode="json") | {"cwd": os.path.abspath(server.cwd or ".")}  # noqa: PTH100
        path = {"PATH": os.pathsep.join(os.get_exec_path())}
        question = ServerQuery(
            address.name,
            address.key,
            transport.__module__,
            transport.__name__,
            server | {"env": path | (server["env"] or {})},
        )
    else:
        headers = {name: value for name, value in _headers(str(server), options) if MARKER not in value}
        question = ServerQuery(
            address.name, address.key, transport.__module__, transport.__name__, str(server), headers
        )
    questions[address.key] = question


def _headers(url: str, options: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """With what the target's `auth` would add to a first request."""
    client = options.get("http_client")
    given = dict(options.get("headers") or getattr(client, "headers", {}))
    if auth := options.get("auth") or getattr(client, "auth", None):
        with contextlib.suppress(Exception):
            request = next(auth.sync_auth_flow(_http_library().Request("POST", url)))
            given |= dict(request.headers) if request.url.host == urlsplit(url).hostname else {}
    return ((name, str(value)) for name, value in given.items() if name.lower() not in _CLIENTS_OWN_HEADERS)


def _http_library() -> Any:
    names = vars(importlib.import_module("mcp.client.sse"))
    return names.get("httpx2") or names["httpx"]


def ask_and_start_again() -> None:
    """Returns only if there is nothing to ask."""
    if questions and may_start_again():
        start_again(servers_to_ask=[asdict(each) for each in questions.values()])


def ask_servers(job: Job) -> NoReturn:
    servers, errors = list(job.start.servers), dict(job.start.server_errors)
    for question in (ServerQuery(**each) for each in job.start.servers_to_ask):
        try:
            servers.append(
                asdict(asyncio.run(asyncio.wait_for(_ask(question), job.timeout / 2 / len(job.start.servers_to_ask))))
            )
        except Exception as error:
            errors[question.key] = failures.crash_of(error).summary
    start_again(servers_to_ask=[], servers=servers, server_errors=errors)


async def _ask(question: ServerQuery) -> ServerTools:
    sdk = importlib.import_module("mcp")
    transport = getattr(importlib.import_module(question.module), question.function)
    parameters, server = inspect.signature(transport).parameters, question.server
    options: dict[str, Any] = {"headers": question.headers} if "headers" in parameters else {}
    if "http_client" in parameters:
        options["http_client"] = _http_library().AsyncClient(headers=question.headers, timeout=None)
    server = sdk.StdioServerParameters(**server) if isinstance(server, dict) else server
    async with transport(server, **options) as streams, sdk.ClientSession(*streams[:2]) as session:
        listed = with_answer(ServerTools(question.name, question.key), _as_sent(await _introduction(session)))
        cursor = None
        for _ in range(MAX_PAGES):
            following = cursor and {"params": sys.modules["mcp.types"].PaginatedRequestParams(cursor=cursor)}
            listed = with_answer(listed, page := _as_sent(await session.list_tools(**following or {})))
            if not (cursor := page.get("nextCursor")):
                break
    return listed


async def _introduction(session: Any) -> Any:
    """A server that speaks only protocol 2026-07-28 refuses `initialize`, and answers `server/discover`."""
    try:
        return await session.initialize()
    except Exception:
        with contextlib.suppress(Exception):  # The first error says more, and an older SDK has no `discover`.
            return await session.discover()
        raise


def _as_sent(result: Any) -> dict[str, Any]:
    return dict(result.model_dump(mode="json", by_alias=True, exclude_none=True))
