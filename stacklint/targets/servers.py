"""The tool lists of MCP servers that the lock has recorded."""

import contextlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec

from stacklint.snapshot.particulars import ServerTools

LOCK_FILE = "stacklint.lock"


class _Server(msgspec.Struct):
    name: str
    key: str
    scenario: str = ""
    instructions: str | None = None
    tools: tuple[dict[str, Any], ...] = ()


class _TargetServers(msgspec.Struct):
    servers: tuple[_Server, ...] = ()


class _LockServers(msgspec.Struct):
    targets: dict[str, _TargetServers] = {}


class Recordings:
    def __init__(self, path: Path) -> None:
        self._targets: dict[str, _TargetServers] = {}
        # Without them the tools are unknown, which is reported. `lock` and `diff` say what is wrong with the file.
        with contextlib.suppress(OSError, ValueError, msgspec.DecodeError, RecursionError):
            self._targets = msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=_LockServers).targets

    def for_run(self, target: str, scenario: str) -> list[dict[str, Any]]:
        """The scenario's own list of each server, else the usual one. The target's own, else another's."""
        ranked = sorted(
            ((key, server) for key, entry in self._targets.items() for server in entry.servers),
            key=lambda each: (each[0] == target, each[1].scenario == scenario),
        )
        best = {server.key: server for _, server in ranked if server.scenario in ("", scenario)}
        return [asdict(ServerTools(each.name, each.key, each.tools, each.instructions)) for each in best.values()]
