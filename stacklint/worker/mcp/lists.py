"""The tool lists of this job's MCP servers: from the servers themselves, or from the lock."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from stacklint.snapshot.particulars import ServerTools
from stacklint.worker.mcp.addresses import Address
from stacklint.worker.runtime.state import current

_KEPT = ("name", "title", "description", "inputSchema", "outputSchema", "annotations")
"""Not `_meta`, in which a server may put anything."""

_addresses: dict[str, set[tuple[str, ...]]] = defaultdict(set)
"""By key, old or new, the addresses that have it."""


def note_address(address: Address) -> None:
    for key in (address.key, f"first {address.first_key}"):
        _addresses[key].add((*address.words, address.settings))


def is_ambiguous(address: Address, *, in_first_keys: bool = False) -> bool:
    """Another server's address differs only in what is masked."""
    return len(_addresses[f"first {address.first_key}" if in_first_keys else address.key]) > 1


def with_answer(server: ServerTools, result: dict[str, Any]) -> ServerTools:
    """`result` is that of `initialize`, or one page of `tools/list`."""
    if "capabilities" in result:
        return replace(server, instructions=result.get("instructions"))
    page = [{key: tool[key] for key in _KEPT if tool.get(key) is not None} for tool in result["tools"]]
    return replace(server, tools=tuple({tool.get("name"): tool for tool in (*server.tools, *page)}.values()))


def listed_in_this_run(address: Address) -> ServerTools | None:
    return _among(current.job.start.servers, address.key, address)


def recorded(address: Address) -> ServerTools | None:
    if found := _among(current.job.servers, address.key, address):
        return found
    return (
        None if is_ambiguous(address, in_first_keys=True) else _among(current.job.servers, address.first_key, address)
    )


def _among(servers: list[dict[str, Any]], key: str, address: Address) -> ServerTools | None:
    found = (
        ServerTools(address.name, address.key, tuple(each["tools"]), each["instructions"], address.first_key)
        for each in servers
        if each["key"] == key
    )
    return next(found, None)


def is_stale(address: Address) -> bool:
    """The lock has a list for a server of this name, which was then started in another way."""
    return any(each["name"] == address.name and each["key"] not in _addresses for each in current.job.servers)
