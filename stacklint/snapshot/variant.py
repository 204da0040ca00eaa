"""Another way in which the same code builds its agents."""

import json
from dataclasses import dataclass
from typing import Any

from stacklint.wording import listed


@dataclass(frozen=True)
class Variant:
    """The optional keys are set, or one `configurable` key has one value, or another user has come first."""

    keys: tuple[str, ...] = ()
    option: str = ""
    value: Any = None
    after: str = ""
    """The scenario for which the same process has called the served factory before."""

    @property
    def condition(self) -> str:
        if self.after:
            return f"an earlier request of `{self.after}`"
        if self.keys:
            return f"{listed(self.keys)} set"
        return f"`{self.option}` set to {json.dumps(self.value, ensure_ascii=False)}"
