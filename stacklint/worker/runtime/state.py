"""The state of the one job that this process runs: `current` is what it was given, and `observed` what it has met.

A patch runs inside a call of the target's, so it can be handed nothing, and looks here. Four more records have a home
of their own: the calls in `spy`, the secrets in `environment.readings`, and the loader's `goal` and `assumptions`.
"""

import itertools
from collections import Counter
from dataclasses import dataclass, field
from os import getpid  # Bound now, since a test of the user's may replace it.
from typing import Any, NoReturn, Protocol

from stacklint.inputs.recorder import Recorder
from stacklint.job import Job
from stacklint.snapshot import Place, Problem
from stacklint.snapshot.particulars import ServerTools
from stacklint.worker.runtime import frames


class EntryError(Exception):
    """The target ran, but does not give what was asked of it."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem


@dataclass(frozen=True)
class Stop:
    """A point past which the target must not run."""

    action: str
    """Completes "the target ...", such as `calls a model`."""
    place: Place
    graph: Any = None
    is_async: bool = False
    config: dict[str, Any] | None = None
    context: Any = None
    state: Any = None
    during_import: bool = False
    main_thread: Place | None = None
    """The whole stack. That of `place` ends at the event loop or the thread."""
    is_concurrent: bool = False
    """Other tasks or threads of the target may be doing the same."""
    was_skipped: bool = False
    """The target went on behind it with a stand-in."""
    has_gone_on: bool = False
    """It was skipped, or it ended only one of our attempts."""

    @classmethod
    def of_run(cls, graph: Any, args: tuple[Any, ...], kwargs: dict[str, Any], *, is_async: bool) -> "Stop":
        """From the arguments of a graph's `invoke` or `stream`."""
        passed = dict(zip(("input", "config"), args, strict=False)) | kwargs
        config, context, state = passed.get("config"), passed.get("context"), passed.get("input")
        return cls("runs a graph", frames.here(), graph, is_async, config, context, state)


@dataclass(frozen=True)
class BlockedAction:
    permission: str
    action: str
    place: Place

    @property
    def problem(self) -> Problem:
        advice = f"pass `--allow {self.permission}` to let it run"
        if current.job.start.is_without_permissions and self.permission in current.job.allow:
            advice = "`--allow` is off while anything is made up: give real values with the `env` and `setup` settings"
        advice += ", or replace it with a stand-in in the target's `before-import` setting"
        return Problem(f"blocked: {self.action}", advice, self.place, kind="blocked", subject=self.permission)


class Control(Protocol):
    """The two ways in which a patch can take the process out of the target's code."""

    def stop(self, event: Stop) -> NoReturn: ...

    def move_on(self) -> NoReturn:
        """Leaves the target's code where it is, and goes on to the next attempt."""


_NO_JOB = Job("", "")


@dataclass
class CurrentJob:
    job: Job = _NO_JOB
    pid: int = 0
    control: Control | None = None
    """None under `--run`, where the target is never stopped."""
    recorder: Recorder | None = None
    own_descriptors: set[int] = field(default_factory=set)
    """The job's own files and pipes, which stay open when the target's are cut."""
    clock: "itertools.count[int]" = field(default_factory=itertools.count)
    """Puts the calls of constructors, the registrations of profiles and our attempts in order."""

    @property
    def has_job(self) -> bool:
        """False in the supervisor, where every patch is inert."""
        return self.job is not _NO_JOB

    def begin(self, job: Job, control: Control | None = None) -> None:
        self.job, self.pid, self.control = job, getpid(), control

    def forbids(self, permission: str) -> bool:
        return self.has_job and permission not in self.job.permissions


@dataclass
class Observations:
    stops: list[Stop] = field(default_factory=list)
    gaps: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    skipped_steps: list[Problem] = field(default_factory=list)
    """The steps that failed through our doing, and got a stand-in."""
    servers: dict[str, ServerTools] = field(default_factory=dict)
    """The tool lists of MCP servers, by key."""
    tools_unknown: bool = False
    wants_confinement: bool = False
    """Something would have been made up, had this process been confined."""
    times_blocked: Counter[BlockedAction] = field(default_factory=Counter)

    @property
    def blocked(self) -> list[BlockedAction]:
        """A copy, since another thread may add one."""
        return list(self.times_blocked)

    def block(self, action: BlockedAction) -> int:
        """Returns how often it has been blocked."""
        self.times_blocked[action] += 1
        return self.times_blocked[action]


current, observed = CurrentJob(), Observations()
