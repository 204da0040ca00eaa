"""Skills, memory and summarization."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Context:
    pass
