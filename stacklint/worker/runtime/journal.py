"""What happened during this process's one job, apart from the agents themselves."""

import itertools
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NoReturn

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
    is_passed: bool = False
    """It ended only one of our attempts, or the target went on behind it with a stand-in."""

    @classmethod
    def of_run(cls, graph: Any, args: tuple[Any, ...], kwargs: dict[str, Any], *, is_async: bool) -> "Stop":
        """From the arguments of a graph's `invoke` or `stream`."""
        passed = dict(zip(("input", "config"), args, strict=False)) | kwargs
        config, context, state = passed.get("config"), passed.get("context"), passed.get("input")
        return cls("runs a graph", frames.here(), graph, is_async, config, context, state)


@dataclass
class Journal:
    job: Job | None = None
    """None in the supervisor, where every patch is inert."""
    pid: int = 0
    recorder: Recorder | None = None
    own_descriptors: set[int] = field(default_factory=set)
    """Those of the job itself, which stay when the target's are cut."""
    on_stop: Callable[[Stop], NoReturn] | None = None
    move_on: Callable[[], NoReturn] | None = None
    """Leaves the target's code where it is, and goes on to the next attempt."""
    wants_confinement: bool = False
    """Something would have been made up, had this process been confined."""
    stops: list[Stop] = field(default_factory=list)
    gaps: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    tools_unknown: bool = False
    servers: dict[str, ServerTools] = field(default_factory=dict)
    clock: "itertools.count[int]" = field(default_factory=itertools.count)
    _last_preloaded: str = ""

    def mark_preloaded(self) -> None:
        """Moves this module to the end of `sys.modules`, so that all behind it is new."""
        self._last_preloaded = __name__
        sys.modules[__name__] = sys.modules.pop(__name__)

    def new_modules(self) -> list[str]:
        # Going through all the names would make a fork copy the memory that they lie in.
        return list(itertools.takewhile(self._last_preloaded.__ne__, reversed(sys.modules)))[::-1]

    def forbids(self, permission: str) -> bool:
        return self.job is not None and permission not in self.job.permissions


journal = Journal()
