"""One occasion on which the recorder looks at the user's process."""

import os
from dataclasses import dataclass, field

from stacklint.recording import Stage
from stacklint.snapshot import Problem
from stacklint.worker import spy
from stacklint.worker.runtime.state import Stop


@dataclass(frozen=True)
class Moment:
    stage: Stage
    calls: dict[spy.ConstructorCall, str] = field(default_factory=dict)
    """The agents to describe, each with its fingerprint. With none, only the profiles and sources are taken."""
    error: BaseException | None = None
    """What their construction raised."""
    run: Stop | None = None
    """The run that is about to begin."""
    gaps: tuple[Problem, ...] = ()
    process: int = field(default_factory=os.getpid)
