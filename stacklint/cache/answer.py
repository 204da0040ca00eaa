"""Apart from `replay`, so that a run without the cache does not import its cipher."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Answer:
    """All that `check` has to say. The texts have their colours."""

    messages: str
    report: str
    summary: str
    output: str | None
    """The file for the report, in the place of stdout."""
    exit_code: int
