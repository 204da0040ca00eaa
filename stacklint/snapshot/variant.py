"""Another way in which the same code builds its agents."""

import json
from dataclasses import dataclass
from typing import Any

from stacklint.wording import listed


@dataclass(frozen=True)
class Variant:
    """Either the optional keys are set, or one `configurable` key has one value."""

    keys: tuple[str, ...] = ()
    option: str = ""
    value: Any = None

    @property
    def condition(self) -> str:
        if self.keys:
            return f"{listed(self.keys)} set"
        return f"`{self.option}` set to {json.dumps(self.value, ensure_ascii=False)}"
