"""One step towards a target's agents. `process.run` takes each in turn, and notes how it ended."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from stacklint.snapshot import Cell

AttemptKind = Literal["prepare", "import", "named", "cell", "thread", "customary", "call chain"]
"""A `named` one is asked for by the user: the `setup` setting, or the name in `FILE:NAME`."""


@dataclass(frozen=True)
class Attempt:
    kind: AttemptKind
    label: str
    """Completes "built by ..."."""
    run: Callable[[], object]
    cell: Cell | None = None

    @property
    def is_essential(self) -> bool:
        """If it raises, the target has failed."""
        return self.kind in ("prepare", "import", "named")
