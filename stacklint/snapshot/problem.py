"""What went wrong while a target was inspected."""

from dataclasses import dataclass
from typing import Literal

from stacklint.snapshot.place import Place
from stacklint.wording import shortened

_MAX_SUMMARY = 160

GapKind = Literal[
    "assumed", "blocked", "body", "bypass", "capture", "crash", "cut-short", "depends", "gateway", "graph", "hook",
    "hosted", "late", "library", "library-changed", "mcp", "mcp-tools", "no-agent", "no-langchain", "no-probe",
    "no-source", "node", "not-rehearsed", "not-run", "not-tried", "raised", "read-only-graph", "recorder", "request",
    "request-refused", "route", "signed-in", "site", "skipped-magic", "subagent", "too-deep", "tools", "unparsed",
    "unparsed-cell", "unreached", "unseen", "unsure", "untried", "variants",
]  # fmt: skip


@dataclass(frozen=True)
class Problem:
    """Something that stacklint could not see, and how the user can supply it."""

    message: str
    help: str = ""
    place: Place | None = None
    kind: GapKind = "unseen"
    """With `subject`, what names a gap in the `accept-gaps` setting. Users store both, so neither may change."""
    subject: str = ""
    settings: str = ""
    """Lines for the target's table of settings that would supply it."""


@dataclass(frozen=True)
class Crash:
    """An exception raised by the user's code, or by a library on its behalf."""

    type: str
    message: str
    place: Place | None = None
    functions: tuple[str, ...] = ()
    """The library functions between the user's last line and the `raise`, outermost first."""
    missing_name: str | None = None
    """For an ImportError or AttributeError: the name that was not found."""
    missing_from: str | None = None
    """The module that lacks `missing_name`."""

    def __str__(self) -> str:
        return f"{self.type}: {self.message}" if self.message else self.type

    @property
    def summary(self) -> str:
        """The exception on one line. Pydantic's messages run to many."""
        text = " ".join(str(self).partition("For further information")[0].split())
        return shortened(text, _MAX_SUMMARY)

    def is_missing_key(self, key: str | None) -> bool:
        """`create_deep_agent` looked for this key in a subagent's spec."""
        return "create_deep_agent" in self.functions and (self.type, self.message) == ("KeyError", repr(key))
