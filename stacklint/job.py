"""What the worker is asked to do, and the files in which it answers."""

import os
import sys
from dataclasses import dataclass, field, replace
from typing import Any

DEFAULT_TIMEOUT = 60.0
MAX_SNAPSHOT_BYTES = 64 * 2**20
PERMISSIONS = ("network", "subprocess", "write")
START_AGAIN = 75
"""The exit status by which a job's process asks for another, which `NEXT_FILE` describes."""

# Each job has a scratch folder of its own, so nothing that the target prints can corrupt its answer.
EARLY_FILE = "early.json"
"""The snapshot before any probe ran."""
DONE_FILE = "done.json"
MODULES_FILE = "modules.txt"
"""What the process has imported, some of which the supervisor can import ahead of the next."""
NEXT_FILE = "next.json"
PERMITTED_FILE = "permitted.json"
"""The snapshot of a process with `--allow`, if one without it has followed."""
STACK_FILE = "stack.txt"
"""Where the interpreter was when it froze or crashed."""
CANCEL_FILE = "cancelled"
"""Beside the scratch folders. While it is there, no job runs."""


def can_fork() -> bool:
    # On macOS, system libraries crash in a forked child.
    return sys.platform == "linux" and os.environ.get("STACKLINT_START_METHOD") != "spawn"


@dataclass(frozen=True)
class Start:
    """How one process of a job begins. A step is never tried twice in one process: the job starts again instead."""

    number: int = 1
    is_without_permissions: bool = False
    """Something must be made up, which never happens in a process that has had an `--allow`."""
    with_examples: bool = False
    """The variables and files of `.env.example` and its kin are supplied."""
    variables: list[str] = field(default_factory=list)
    """The variables that are made up, since the target refuses to go on without them."""
    with_django: bool = False
    is_cold: bool = False
    """No library is imported ahead of the target, which has a say in how that goes."""
    folder: str | None = None
    """The working folder, if the target looks for its files in another than the usual one."""
    is_rewriting: bool = False
    """The user's files are rewritten, so that a step that fails through our doing can be passed over."""
    late_chains: list[str] = field(default_factory=list)
    """The call chains that led to no agent, so they are taken last."""
    servers_to_ask: list[dict[str, Any]] = field(default_factory=list)
    """This process runs none of the target's code, and only asks these MCP servers for their tools."""
    servers: list[dict[str, Any]] = field(default_factory=list)
    """What servers have listed in this run. Each is `asdict` of a `ServerTools`."""
    server_errors: dict[str, str] = field(default_factory=dict)
    """By key, why a server that was asked has listed nothing."""


@dataclass(frozen=True)
class Listing:
    """An entry under `graphs` in a `langgraph.json`."""

    location: str
    name: str
    file: str
    line: int


@dataclass(frozen=True)
class ProjectNames:
    """What a policy must know of all the files of the project, which a target need not import."""

    tool_functions: list[str] = field(default_factory=list)
    """The names that any file may give as tools."""
    bound_keys: list[str] = field(default_factory=list)
    """The keys that any file may give to `with_config`."""
    late_holders: dict[str, list[str]] = field(default_factory=dict)
    """The globals and attributes that may get a tool after the import, each with the names of those tools."""


@dataclass(frozen=True)
class Job:
    target: str
    """As the user wrote it."""
    root: str
    path: str | None = None
    module: str | None = None
    """The dotted name under which to import it, for a member of a package."""
    name: str | None = None
    """The graph or factory to take from it."""
    only_named: bool = False
    """Leave out the other agents that the import builds."""
    discovered: bool = False
    """The target was found in a folder, so the files that call its factories are targets too."""
    factories: list[str] = field(default_factory=list)
    """The names by which it calls the factories of other files."""
    deciding_factories: list[str] = field(default_factory=list)
    """Its names for those whose callers may decide who reaches a tool."""
    project_names: dict[str, Any] = field(default_factory=dict)
    """`asdict` of the `ProjectNames`."""
    has_policy: bool = False
    script: str = ""
    """The function that a command of the project starts at."""
    served: list[str] = field(default_factory=list)
    """The names in this file that a `langgraph.json` lists."""
    listings: list[dict[str, Any]] = field(default_factory=list)
    """How it lists them. Each is `asdict` of a `Listing`."""
    paths: list[str] = field(default_factory=list)
    """The first goes where Python puts a script's folder, the others before site-packages."""
    only_package: bool = False
    """The first of `paths` offers the target's package, and nothing that lies beside it."""
    folders: list[str] = field(default_factory=list)
    """The target's folder and those above it, in which to look for `.env.example` and `manage.py`."""
    settings_folder: str = ""
    env: dict[str, str] = field(default_factory=dict)
    env_file: str | None = None
    before_import: str | None = None
    setup: str | None = None
    context: dict[str, Any] | None = None
    configurable: dict[str, Any] = field(default_factory=dict)
    """What a variant adds to the config of a factory."""
    finds_variants: bool = False
    other_contexts: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By name, those of the target's other scenarios, if this one denies a tool or asks for approval."""
    after: str = ""
    """In a variant, the one of them for which the served factory is called first."""
    state: dict[str, Any] = field(default_factory=dict)
    message: str | None = None
    tried: list[str] = field(default_factory=list)
    """Globs for the tools to call through every route."""
    tried_calls: list[tuple[str, str]] = field(default_factory=list)
    """Single calls to play likewise: a tool, and its arguments as JSON."""
    servers: list[dict[str, Any]] = field(default_factory=list)
    """The recorded tool lists. Each is `asdict` of a `ServerTools`."""
    particulars: bool = False
    is_for_lock: bool = False
    """The snapshot goes into a file that is committed, so it holds no value of a variable."""
    repository: str = ""
    """For both sides of `diff --base`: the folder of the working tree."""
    base: str = ""
    """For its old side: the copy that takes the place of `repository`."""
    allow: list[str] = field(default_factory=list)
    timeout: float = DEFAULT_TIMEOUT
    probe: bool = True
    rehearse: bool = False
    scripts: list[dict[str, Any]] = field(default_factory=list)
    """To be played, with or without `rehearse`. Each is `asdict` of a `Script`."""
    tool_results: dict[str, Any] = field(default_factory=dict)
    hosts: dict[str, str] = field(default_factory=dict)
    """The `hosts` setting."""
    verbose: bool = False
    is_cached: bool = False
    """The snapshot may be kept, so the record of what it depends on must be whole."""
    is_watched: bool = False
    profile_of: str | None = None
    """Resolve profiles for this model string, or for the instance `name` if it is empty. Describe no agent."""
    scratch: str = ""
    start: Start = Start()

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Job":
        return replace(cls(**fields), start=Start(**fields["start"]))

    @property
    def permissions(self) -> list[str]:
        """The permissions of `allow` that this process has."""
        return [] if self.start.is_without_permissions and not self.start.servers_to_ask else self.allow
