"""The one test before the target's code runs on anything made up, or goes on after a step that failed.

Such a run does what no real run would: a made-up empty list can empty a real file. So it happens only in a process that
has never had an `--allow`, and in which the kernel is known to hold native code.
"""

from stacklint.snapshot import Problem
from stacklint.worker.guard.kernel import confinement
from stacklint.worker.runtime.state import observed

UNCONFINED = "stacklint makes up nothing on this system, where it cannot keep native code from files and the network"
REAL_VALUES = "give real values with the `env`, `before-import` and `setup` settings, or use `--run`"


class Unconfined(BaseException):
    """Raised in place of a call that needs made-up arguments."""

    problem = Problem("no agent was built: this call needs values that nobody passes", REAL_VALUES, kind="no-agent")


def may_make_up() -> bool:
    """Whether this process is confined. If not, that is noted, and a job with `--allow` starts again without it."""
    observed.wants_confinement |= not confinement.is_proved
    return confinement.is_proved
