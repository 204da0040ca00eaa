"""The format of `stacklint.lock`.

Every later release must open it, so these types are independent of the snapshot's, and any change to them needs a new
version. Texts are lists of lines, which a pull request shows one by one.
"""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from stacklint.errors import StacklintError
from stacklint.paths import shown
from stacklint.snapshot.wire import Api
from stacklint.targets.servers import LOCK_FILE
from stacklint.wording import merge_conflict

FILE_NAME = LOCK_FILE
VERSION = 3

Lines = tuple[str, ...]
AgentRoute = tuple[str, ...]
Seen = Literal["request", "part of the request", "stack", "name"]
"""The most that was seen of an agent. Without a request, its tools and prompt are the ones that it was built with."""


class _Record(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class LockedMiddleware(_Record, frozen=True):
    name: str
    origin: str
    hooks: str = ""
    arguments: dict[str, Any] = {}
    code: str = ""
    """A digest of the user's own."""
    stops_calls: bool = False
    reads: dict[str, Any] = {}


class LockedGate(_Record, frozen=True):
    tool: str
    decisions: tuple[str, ...] = ()
    conditional: bool = False


class LockedPermission(_Record, frozen=True):
    """A rule for one operation on one path, so that regrouping the rules changes nothing."""

    mode: str
    operation: str
    path: str


class LockedBackend(_Record, frozen=True):
    route: str
    kind: str
    name: str
    root: str | None = None
    virtual_mode: bool | None = None


class LockedPart(_Record, frozen=True):
    source: str
    lines: Lines


class LockedTool(_Record, frozen=True):
    name: str
    source: str
    description: Lines = ()
    parameters: dict[str, Any] = {}
    built_in: bool = False


class LockedAgent(_Record, frozen=True):
    route: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    seen: Seen
    model: str = ""
    api: Api | None = None
    description: Lines = ()
    """What its parent is told about it."""
    middleware: tuple[LockedMiddleware, ...] = ()
    backends: tuple[LockedBackend, ...] = ()
    gates: tuple[LockedGate, ...] = ()
    permissions: tuple[LockedPermission, ...] = ()
    prompt: tuple[LockedPart, ...] = ()
    tools: tuple[LockedTool, ...] = ()
    forces_tool: bool = False
    response_schema: dict[str, Any] | None = None
    endpoint: str = ""
    model_settings: dict[str, Any] = {}
    skills: dict[str, str] = {}
    """A digest for each path."""
    memory: dict[str, str] = {}
    assumed: bool = False
    """stacklint made something up to get it built."""
    structures: dict[str, dict[str, Any]] = {}
    """The other settings: of `agent`, and of each `tool NAME`, `gate TOOL`, `backend ROUTE` and `routes ROUTE`."""

    @property
    def system_prompt(self) -> str:
        return "".join("\n".join(part.lines) for part in self.prompt)

    def without_texts(self) -> "LockedAgent":
        return msgspec.structs.replace(self, prompt=(), tools=(), description=(), skills={}, memory={})


class LockedAccess(_Record, frozen=True):
    route: tuple[str, ...]
    scenario: str = ""
    tools: dict[str, str] = {}
    """The outcome for each. `*` stands for those that were not seen."""


class LockedServer(_Record, frozen=True):
    name: str
    key: str
    scenario: str = ""
    """The scenario in which the server lists these tools, if they are not its usual ones."""
    instructions: str | None = None
    tools: tuple[dict[str, Any], ...] = ()


class LockedTarget(_Record, frozen=True):
    found_in: str
    """What was asked for: the target itself, or a folder or a `langgraph.json` that leads to it."""
    library: str = ""
    partial: bool = False
    """The target may have agents or tools that were not seen."""
    agents: tuple[LockedAgent, ...] = ()
    access: tuple[LockedAccess, ...] = ()
    servers: tuple[LockedServer, ...] = ()
    format: int = 1
    """The version that wrote this entry. Locking one target leaves the others as they are."""
    scenarios: dict[str, tuple[LockedAgent, ...]] = {}
    """For each, the agents that it builds otherwise, without their texts."""
    graphs: dict[str, dict[str, dict[str, Any]]] = {}
    """By name, the settings of the `graph`, and of each `node NAME` and `router NODE`."""


Targets = dict[str, LockedTarget]
"""A lock's entries, by path from the project's folder, with `:NAME` if the target has one."""


class _LockHeader(msgspec.Struct):
    version: Annotated[int, msgspec.Meta(ge=1)]


class _LockFile(_Record, frozen=True):
    version: int
    targets: Targets


def encode_lock(targets: Targets) -> bytes:
    version = max((target.format for target in targets.values()), default=VERSION)
    return msgspec.json.format(msgspec.json.encode(_LockFile(version, dict(sorted(targets.items()))))) + b"\n"


def read_lock(path: Path) -> Targets:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise StacklintError(f"cannot read {shown(path)}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise _damaged(path, "it is not UTF-8 text") from error
    if conflict := merge_conflict(shown(path), text, "stacklint lock"):
        raise StacklintError(conflict)
    try:
        if (version := msgspec.json.decode(text, type=_LockHeader).version) > VERSION:
            raise StacklintError(
                f"{shown(path)} has format version {version}, and this stacklint reads up to {VERSION}; "
                "upgrade stacklint"
            )
        return msgspec.json.decode(text, type=_LockFile).targets
    except (msgspec.DecodeError, RecursionError) as error:
        raise _damaged(path, str(error) if text.strip() else "it is empty") from error


def _damaged(path: Path, cause: str) -> StacklintError:
    return StacklintError(f"{shown(path)} is damaged: {cause}. Restore it, or delete it and run `stacklint lock`")
