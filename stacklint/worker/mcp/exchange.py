"""One connection to an MCP server: what is kept of its answers, and what is answered in its place."""

import sys
from typing import Any

from stacklint.snapshot import Place, Problem
from stacklint.snapshot.particulars import ServerTools
from stacklint.worker.mcp import lists
from stacklint.worker.mcp.addresses import Address
from stacklint.worker.runtime.state import current, observed

_EMPTY = {
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
    "resources/read": "contents",
    "prompts/list": "prompts",
    "prompts/get": "messages",
    "tools/call": "content",
}
_COMPLETE = {"resultType": "complete", "cacheScope": "private", "ttlMs": 0}
"""Protocol 2026-07-28 demands these of a result, and the earlier ones let them pass."""
_NO_SUCH_METHOD = -32601


def _body(message: Any) -> Any:
    inner = getattr(message, "message", None)
    return getattr(inner, "root", inner)


class Exchange:
    def __init__(self, address: Address, place: Place) -> None:
        self._address, self._place = address, place if place.sites else None
        self._known: ServerTools | None = None
        lists.note_address(address)
        if lists.is_ambiguous(address):
            observed.servers.pop(address.key, None)
            message = f"two MCP servers are both known as `{address.name}`, so their tools cannot be recorded"
            advice = "read the secret part of each address from a variable of its own"
            observed.gaps.append(Problem(message, advice, self._place, "mcp-tools"))

    def overheard(self, message: Any) -> Any:
        result, address = getattr(_body(message), "result", None), self._address
        if isinstance(result, dict) and ("capabilities" in result or isinstance(result.get("tools"), list)):
            known = self._known or observed.servers.get(
                address.key, ServerTools(address.name, address.key, first_key=address.first_key)
            )
            self._known = lists.with_answer(known, result)
            if "tools" in result and not lists.is_ambiguous(address):
                observed.servers[address.key] = self._known
        return message

    def stand_in(self, *, is_made_up: bool) -> None:
        address = self._address
        if lists.is_ambiguous(address):
            observed.tools_unknown = True
            return
        self._known = observed.servers.get(address.key) or lists.listed_in_this_run(address)
        error = current.job.start.server_errors.get(address.key)
        if self._known is None and error is None and (recorded := lists.recorded(address)):
            self._known = recorded
            observed.notes.append(f"the tools of the MCP server `{address.name}` are those recorded in the lock")
        if self._known:
            observed.servers[address.key] = self._known
            return
        observed.tools_unknown = True
        flag = f"--allow {address.permission}"
        message = "an MCP server was not contacted, so its tools are unknown"
        advice = f"pass `{flag}` to ask the server for them; `stacklint lock {flag}` records them for later runs"
        if error:
            message, advice = f"the MCP server `{address.name}` did not list its tools: {error}", ""
        elif is_made_up:
            advice = "its address rests on a made-up value; give the real one with the `env` or `setup` setting"
        elif lists.is_stale(address):
            message = f"the MCP server `{address.name}` or its settings have changed since its tools were recorded"
        observed.gaps.append(Problem(message, advice, self._place, "mcp-tools"))

    @property
    def has_list(self) -> bool:
        return self._known is not None

    def answer(self, request: Any) -> Any:
        """None for a notification."""
        body, types = _body(request), sys.modules["mcp.types"]
        if getattr(body, "id", None) is None or not hasattr(body, "method"):
            return None
        if (result := self._result(body.method, body.params or {})) is None:
            error = types.ErrorData(code=_NO_SUCH_METHOD, message="Method not found")
            reply = types.JSONRPCError(jsonrpc="2.0", id=body.id, error=error)
        else:
            reply = types.JSONRPCResponse(jsonrpc="2.0", id=body.id, result=_COMPLETE | result)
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
            observed.gaps.append(Problem(message, f"pass `--allow {self._address.permission}`", self._place, "mcp"))
        return {_EMPTY[method]: []} if method in _EMPTY else {} if method in ("ping", "logging/setLevel") else None
