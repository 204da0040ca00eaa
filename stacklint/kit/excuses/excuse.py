"""A reason to hold a finding back."""

from collections.abc import Iterable
from dataclasses import dataclass

from stacklint.kit.declaring import Unsure
from stacklint.snapshot import Place


@dataclass(frozen=True)
class Excuse:
    reason: str
    at: Place
    is_certain: bool = False
    """The code was traced to this very agent. Otherwise it is a guess."""

    @property
    def doubts(self) -> list[Unsure]:
        """What a rule yields in place of its finding: nothing, unless the excuse is a guess."""
        return [] if self.is_certain else [Unsure(self.reason, at=self.at)]


def best_of(excuses: Iterable[Excuse]) -> Excuse | None:
    """The first that is certain, or else the first guess."""
    guess = None
    for excuse in excuses:
        if excuse.is_certain:
            return excuse
        guess = guess or excuse
    return guess
