"""What the worker is asked to do, and the files in which it answers."""

import os
import sys
from dataclasses import dataclass, field
from typing import Any

DEFAULT_TIMEOUT = 60.0
MAX_SNAPSHOT_BYTES = 64 * 2**20
PERMISSIONS = ("network", "subprocess", "write")
START_AGAIN = 75
"""The exit status by which a job asks to be run `with_examples`."""

# Each job has a scratch folder of its own, so nothing that the target prints can corrupt its answer.
EARLY_FILE = "early.json"
"""The snapshot before any probe ran."""
DONE_FILE = "done.json"
STACK_FILE = "stack.txt"
"""Where the interpreter was when it froze or crashed."""
CANCEL_FILE = "cancelled"
"""Beside the scratch folders. While it is there, no job runs."""


def can_fork() -> bool:
    # On macOS, system libraries crash in a forked child.
    return sys.platform == "linux" and os.environ.get("STACKLINT_START_METHOD") != "spawn"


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
    """It was found in a folder, so the files that call its factories are targets too."""
    factories: list[str] = field(default_factory=list)
    """The names by which it calls the factories of other files."""
    served: list[str] = field(default_factory=list)
    """The names in this file that a `langgraph.json` lists."""
    paths: list[str] = field(default_factory=list)
    """The first goes where Python puts a script's folder, the others before site-packages."""
    only_package: bool = False
    """The first of `paths` offers the target's package, and nothing that lies beside it."""
    folders: list[str] = field(default_factory=list)
    """The target's folder and those above it, in which to look for `.env.example` and `manage.py`."""
    settings_folder: str = ""
    with_examples: bool = False
    """It failed without the variables of `.env.example`, and this is its second start."""
    env: dict[str, str] = field(default_factory=dict)
    env_file: str | None = None
    before_import: str | None = None
    setup: str | None = None
    context: dict[str, Any] | None = None
    state: dict[str, Any] = field(default_factory=dict)
    message: str | None = None
    tried: list[str] = field(default_factory=list)
    """Globs for the tools to call through every route."""
    servers: list[dict[str, Any]] = field(default_factory=list)
    """The recorded tool lists. Each is `asdict` of a `ServerTools`."""
    particulars: bool = False
    allow: list[str] = field(default_factory=list)
    timeout: float = DEFAULT_TIMEOUT
    probe: bool = True
    rehearse: bool = False
    scripts: list[dict[str, Any]] = field(default_factory=list)
    """To be played, with or without `rehearse`. Each is `asdict` of a `Script`."""
    tool_results: dict[str, Any] = field(default_factory=dict)
    verbose: bool = False
    records_reads: bool = False
    """For the cache: tell what the snapshot depends on."""
    profile_of: str | None = None
    """Resolve profiles for this model string, or for the instance `name` if it is empty. Describe no agent."""
    scratch: str = ""
