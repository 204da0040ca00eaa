"""The record of what was read: in memory, and as a file to which forks and later starts add."""

import contextlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from stacklint.inputs.stamps import UNSETTLED

Event = Literal["seen", "opened", "written", "loaded", "chance", "unwatched", "finished"]


@dataclass
class Reads:
    seen: dict[str, str] = field(default_factory=dict)
    """The stamp of each key when it was first read."""
    opened: dict[str, None] = field(default_factory=dict)
    """The user's files whose content was read."""
    written: dict[str, None] = field(default_factory=dict)
    loaded: dict[str, None] = field(default_factory=dict)
    """Keys that are yet to be stamped. They were read at some time since the run began."""
    chance: str = ""
    """The first line of the user's that drew on something which no stamp can tell of."""
    is_unwatched: bool = False
    """Native code or another program may have read files that are not among these."""
    is_finished: bool = False

    def add(self, event: Event, *details: Any) -> None:
        if event == "seen":
            key, stamp = details
            self.seen[key] = stamp if self.seen.get(key, stamp) == stamp else UNSETTLED
        elif event in ("opened", "written", "loaded"):
            getattr(self, event).update(dict.fromkeys(details))
        elif event == "chance":
            self.chance = self.chance or details[0]
        else:
            setattr(self, f"is_{event}", True)

    @classmethod
    def from_file(cls, file: Path) -> "Reads":
        reads = cls()
        with contextlib.suppress(OSError, ValueError):  # The process may have died at any moment.
            for line in file.read_bytes().splitlines():
                reads.add(*json.loads(line))
        return reads
