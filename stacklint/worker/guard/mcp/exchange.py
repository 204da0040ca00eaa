"""One connection to an MCP server: what is kept of its answers, and what is answered in its place."""

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from stacklint.snapshot import Place, Problem
from stacklint.snapshot.particulars import ServerTools
from stacklint.worker.guard.mcp.addresses import Address
from stacklint.worker.tracing.journal import journal, listing_tools

MAX_PAGES = 1000
_KEPT = ("name", "title", "description", "inputSchema", "outputSchema", "annotations")
"""Not `_meta`, in which a server may put anything."""
_EMPTY = {
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
    "resources/read": "contents",
    "prompts/list": "prompts",
    "prompts/get": "messages",
    "tools/call": "content",
}
_NO_SUCH_METHOD = -32601


def _body(message: Any) -> Any:
    inner = getattr(message, "message", None)
    return getattr(inner, "root", inner)


class Exchange:
    def __init__(self, address: Address, place: Place) -> None:
        self._address, self._place = address, place if place.sites else None
        self._instructions: str | None = None
        self._known: ServerTools | None = None

    def overheard(self, message: Any) -> Any:
        if isinstance(result := getattr(_body(message), "result", None), dict):
            self._keep(result)
        return message

    def _keep(self, result: dict[str, Any]) -> None:
        if "capabilities" in result:
            self._instructions = result.get("instructions")
        elif isinstance(listed := result.get("tools"), list):
            address = self._address
            known = journal.servers.get(address.key, ServerTools(address.name, address.key))
            page = [{key: tool[key] for key in _KEPT if tool.get(key) is not None} for tool in listed]
            tools = {tool.get("name"): tool for tool in (*known.tools, *page)}
            journal.servers[address.key] = replace(known, tools=tuple(tools.values()), instructions=self._instructions)

    async def ask(self, transport: Callable[[], Any]) -> None:
        """List its tools in a session of our own. The target's code never gets the connection."""
        if self._address.key in journal.servers:
            return
        token = listing_tools.set(True)
        journal.listed_hosts.add(self._address.host)
        try:
            async with transport() as streams, sys.modules["mcp"].ClientSession(*streams[:2]) as session:
                self._keep(_as_sent(await session.initialize()))
                cursor = None
                for _ in range(MAX_PAGES):
                    parameters = cursor and {"params": sys.modules["mcp.types"].PaginatedRequestParams(cursor=cursor)}
                    self._keep(page := _as_sent(await session.list_tools(**parameters or {})))
                    if not (cursor := page.get("nextCursor")):
                        break
        except Exception:
            journal.servers.pop(self._address.key, None)
            raise
        finally:
            journal.listed_hosts.discard(self._address.host)
            listing_tools.reset(token)

    def stand_in(self) -> None:
        assert journal.job
        address = self._address
        recorded = next((each for each in journal.job.servers if each["key"] == address.key), None)
        if recorded and address.key not in journal.servers:
            journal.servers[address.key] = ServerTools(**recorded)
            journal.notes.append(f"the tools of the MCP server `{address.name}` are those recorded in the lock")
        self._known = journal.servers.get(address.key)
        if self._known is None:
            journal.tools_unknown = True
            flag = f"--allow {address.permission}"
            advice = f"pass `{flag}` to ask the server for them; `stacklint lock {flag}` records them for later runs"
            if address.is_made_up:
                advice = "its address rests on a made-up value; give the real one with the `env` or `setup` setting"
            message = "an MCP server was not contacted, so its tools are unknown"
            journal.gaps.append(Problem(message, advice, self._place, "mcp-tools"))

    def answer(self, request: Any) -> Any:
        """None for a notification."""
        body, types = _body(request), sys.modules["mcp.types"]
        if getattr(body, "id", None) is None or not hasattr(body, "method"):
            return None
        if (result := self._result(body.method, body.params or {})) is None:
            error = types.ErrorData(code=_NO_SUCH_METHOD, message="Method not found")
            reply = types.JSONRPCError(jsonrpc="2.0", id=body.id, error=error)
        else:
            reply = types.JSONRPCResponse(jsonrpc="2.0", id=body.id, result=result)
        return type(request)(reply if body is request.message else type(request.message)(reply))

    def _result(self, method: str, parameters: dict[str, Any]) -> dict[str, Any] | None:
        if method == "initialize":
            return {
                "protocolVersion": parameters.get("protocolVersion"),
                "capabilities": {"tools": {}, "resources": {}, "prompts": {}},
                "serverInfo": {"name": self._address.name, "version": "0"},
                "instructions": self._known and self._known.instructions,
            }
        if method == "tools/list":
            return {"tools": list(self._known.tools) if self._known else []}
        if method in _EMPTY and self._known:
            message = f"an MCP server was not asked for `{method}`, and only its list of tools is recorded"
            journal.gaps.append(Problem(message, f"pass `--allow {self._address.permission}`", self._place, "mcp"))
        return {_EMPTY[method]: []} if method in _EMPTY else {} if method in ("ping", "logging/setLevel") else None


def _as_sent(result: Any) -> dict[str, Any]:
    return dict(result.model_dump(mode="json", by_alias=True, exclude_none=True))
