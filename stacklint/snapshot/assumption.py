"""What stacklint made up to get a target to build its agents."""

from dataclasses import dataclass
from typing import Literal

from stacklint.snapshot.place import Place

MARKER = "stacklint-assumed"
"""Every text that is made up holds this."""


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

    def __str__(self) -> str:
        subject = "the result of " if self.kind == "result" else ""
        return f"{subject}`{self.name}`" + (f" ({self.detail})" if self.detail else "")
