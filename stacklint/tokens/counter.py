"""What each way of counting must answer."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from stacklint.snapshot import SentTool

Schema = dict[str, Any]


@dataclass(frozen=True)
class Shape:
    """What the fixed overhead of a request depends on."""

    has_system: bool
    has_tools: bool
    forces_tool: bool
    messages: int
    """How many follow the system prompt."""


class Counter(ABC):
    method: str
    """A short, stable name."""
    accuracy: str
    """How it counts and how far to trust it, in one sentence."""

    @abstractmethod
    def text(self, text: str) -> int: ...

    @abstractmethod
    def tool(self, tool: SentTool) -> int: ...

    @abstractmethod
    def overhead(self, shape: Shape) -> int:
        """What the provider adds around the texts and the tools."""

    def response_schema(self, schema: Schema) -> int:
        """The schema of native structured output."""
        return self.text(compact_json(schema))


def compact_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
