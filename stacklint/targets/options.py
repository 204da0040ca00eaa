"""The flags that say how targets are loaded. Each overrides the setting of the same name."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from stacklint.snapshot.script import Script


@dataclass(frozen=True)
class LoadOptions:
    python: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    timeout: float | None = None
    probe: bool = True
    allow: tuple[str, ...] = ()
    verbose: bool = False
    jobs: int | None = None
    run: str | None = None
    """A command to record, in the place of targets. No setting may name one."""
    scripts: Sequence[Script] | None = None
    """Conversations to play. No flag sets these."""
    scenario: str | None = None
    """Run each target only in this one."""
    tries: bool = True
    """Run the other scenarios too, and try the tools that the policy names."""
    builds_variants: bool = True
    """If it `tries`, and is not for a lock, build each target in its variants too."""
    every_tool: bool = False
    """Try all the others too."""
    lock: Path | None = None
    """The file that the run is for, as in `lock` and `diff`."""
    is_watched: bool = False
