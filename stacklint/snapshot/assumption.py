"""What stacklint made up to get a target to build its agents."""

from dataclasses import dataclass
from typing import Literal

from stacklint.snapshot.place import Place
from stacklint.wording import shortened

MARKER = "stacklint-assumed"
"""Every text that is made up holds this."""
MAX_QUOTED_CHARACTERS = 50


@dataclass(frozen=True)
class Assumption:
    kind: Literal["variable", "argument", "result"]
    """A variable that is not set, an argument that nobody passed, or a step that did not work."""
    name: str
    detail: str = ""
    """Where the value came from, or what went wrong."""
    place: Place | None = None
    text: str = ""
    """The value of a variable, if it is no credential."""

    @property
    def is_telling(self) -> bool:
        """A short value, such as `true`, may stand in any text by chance."""
        return len(self.text) > len("false")

    @property
    def key(self) -> str:
        """What stands for it in the name of a gap. Users store those names, so this may not change."""
        return self.name[:MAX_QUOTED_CHARACTERS] if self.kind == "result" else self.name

    @property
    def subject(self) -> str:
        if self.kind == "result":
            return f"the result of `{shortened(self.name, MAX_QUOTED_CHARACTERS)}`"
        return f"`{self.name}`"

    def __str__(self) -> str:
        return self.subject + (f" ({self.detail})" if self.detail else "")
