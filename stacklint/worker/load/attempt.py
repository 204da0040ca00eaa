"""One step towards a target's agents. `process.run` takes each in turn, and notes how it ended."""

from collections.abc import Callable
from dataclasses import dataclass

from stacklint.snapshot import Cell


@dataclass(frozen=True)
class Attempt:
    label: str
    run: Callable[[], object]
    essential: bool = False
    """If it raises, the target has failed."""
    cell: Cell | None = None
    is_forced: bool = False
