"""What a request costs, row by row."""

from dataclasses import dataclass

from stacklint.snapshot import RESPONSE_FORMAT


@dataclass(frozen=True)
class ToolCost:
    name: str
    source: str
    description: int
    schema: int
    """The rest of the tool: its name, its parameters and the framing around them."""
    countable: bool = True
    """False for a provider's built-in tool, whose definition is not in the request. It counts as 0."""
    deferred: int = 0
    """What `defer_loading` keeps out of the request until a search loads the tool. It is not in `total`."""

    @property
    def total(self) -> int:
        return self.description + self.schema


@dataclass(frozen=True)
class PartCost:
    source: str
    tokens: int


@dataclass(frozen=True)
class AgentCost:
    """`total` is `overhead`, `system_prompt`, `messages` and every tool's `total`."""

    model: str
    method: str
    accuracy: str
    """How the method counts and how far to trust it."""
    overhead: int
    prompt: tuple[PartCost, ...]
    """One part for each source."""
    tools: tuple[ToolCost, ...]
    """The response schema is among them, with the source `response_format`, however it is sent."""
    messages: int = 0
    """The text of the conversation. An agent's cost leaves it out."""

    @property
    def system_prompt(self) -> int:
        return sum(part.tokens for part in self.prompt)

    @property
    def response_schema(self) -> int:
        return sum(tool.total for tool in self.tools if tool.source == RESPONSE_FORMAT)

    @property
    def total(self) -> int:
        return self.overhead + self.system_prompt + self.messages + sum(tool.total for tool in self.tools)
