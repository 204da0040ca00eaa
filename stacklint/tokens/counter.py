"""What each way of counting must answer."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from stacklint.snapshot import Request, SentTool

Schema = dict[str, Any]

NO_BILL = "no bill of this version is recorded"


@dataclass(frozen=True)
class Shape:
    """What the fixed overhead of a request depends on."""

    has_system: bool
    has_tools: bool
    forces_tool: bool
    messages: int
    """How many follow the system prompt. The user and the model take turns."""
    thinking: bool | None = None
    """None leaves it to the model."""

    @classmethod
    def of(cls, request: Request, messages: int = 0) -> "Shape":
        return cls(bool(request.system_prompt), bool(request.tools), request.forces_tool, messages, request.thinking)


@dataclass(frozen=True)
class CacheRules:
    """How a provider reuses the start of an earlier request."""

    tools_first: bool = False
    """The tools stand before the system prompt."""
    shortest: int = 1
    """The shortest prefix that is cached, in tokens."""
    needs_marks: bool = False
    """An entry is written only at a mark, and writing is billed."""
    marks_the_end: bool = False
    """The provider marks the end of each request by itself."""
    look_back: int | None = None
    """From a mark, an entry is looked for at this many blocks. None for no limit."""


class TokenCounter(ABC):
    cache = CacheRules()
    searches_tools = False
    """The provider can search deferred tools for this model."""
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

    def saved(self, before: str, after: str) -> int:
        """How much less the second text costs."""
        return self.text(before) - self.text(after)

    def shown(self, tool: SentTool) -> SentTool | None:
        """As much of the tool as is in the prompt and can be counted."""
        return None if tool.built_in else self.before_loading(tool) if tool.deferred else tool

    def before_loading(self, tool: SentTool) -> SentTool | None:
        """What the prompt holds of a tool with `defer_loading`. Most models do not know the flag."""
        return tool

    def response_schema(self, schema: Schema) -> int:
        """The schema of native structured output."""
        return self.text(compact_json(schema))


def compact_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def function_of(tool: SentTool) -> dict[str, Any]:
    return {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
