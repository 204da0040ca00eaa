"""The sent view: an agent's first request, as its provider would get it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from stacklint.snapshot.place import Place
from stacklint.snapshot.problem import Crash, Problem
from stacklint.snapshot.tool import Field
from stacklint.snapshot.wire import Api, ModelCall, Wire

RESPONSE_FORMAT = "response_format"
"""The source of a tool that carries the response schema."""

MAX_JSON_DEPTH = 120
"""In a schema or a setting, whatever lies deeper is replaced by None."""


@dataclass(frozen=True)
class SentTool:
    name: str
    description: str = ""
    parameters: dict[str, Any] = field(default_factory=dict)
    source: str = ""
    built_in: bool = False
    """The provider defines it, so the request has no schema for it."""
    deferred: bool = False
    """The tool has `defer_loading`, so that the provider shows it to the model only after a search."""


@dataclass(frozen=True)
class RefusedTool:
    """A tool whose schema cannot be converted, even in a request of its own."""

    name: str
    crash: Crash
    parameters: tuple[str, ...] = ()
    """The parameters that fail by themselves."""


@dataclass(frozen=True)
class ResponseFormat:
    """The structured output that a request asks for."""

    place: Place
    automatic: bool
    """The format is a bare schema, so LangChain chose the strategy."""
    native_available: bool
    """LangChain would give a bare schema to this model's own structured output."""
    is_union: bool = False
    is_untitled: bool = False
    """The format is a JSON schema without a `title`."""
    is_json_schema: bool = False
    """The format is a dict, and no class."""
    definitions: dict[str, Place] = field(default_factory=dict)
    """The user's schema classes, by name."""
    mapping_fields: tuple[Field, ...] = ()
    rejection: Crash | None = None
    """The format cannot be converted, even in a request of its own."""


@dataclass(frozen=True)
class PromptPart:
    source: str
    """`user`, `library`, `profile base`, `profile suffix`, or the name of a middleware."""
    text: str


@dataclass(frozen=True)
class Layer:
    """What one `wrap_model_call` changed before it passed the request inwards."""

    middleware: str
    system_before: str | None = None
    """Set, like `system_after`, only if the text changed."""
    system_after: str | None = None
    system_is_str: bool = False
    """The wrapper put a plain string where a `SystemMessage` belongs."""
    tools_added: tuple[str, ...] = ()
    tools_removed: tuple[str, ...] = ()


@dataclass(frozen=True)
class Request:
    model: str
    """The model that gets the request, which a router may have changed."""
    api: Api | None
    """None when the provider's class builds no payload that we can read."""
    prompt: tuple[PromptPart, ...] = ()
    tools: tuple[SentTool, ...] = ()
    layers: tuple[Layer, ...] = ()
    roles: tuple[str, ...] = ()
    """The type of each message after the system prompt."""
    forces_tool: bool = False
    allows_parallel: bool = True
    """One reply may hold several tool calls."""
    response_strategy: Literal["tool", "provider"] | None = None
    response_schema: dict[str, Any] | None = None
    """The schema of native structured output."""
    cached_system: str | None = None
    """The system text up to its last cache marker, if it has one."""
    second_system: str | None = None
    """The system text of a second call in the same run. Taken only if the user wrote a model wrapper."""
    loaded_skills: dict[str, str] = field(default_factory=dict)
    """The path of each skill in the agent's state, by name."""
    loaded_memory: dict[str, str] = field(default_factory=dict)
    """The text of each memory file in the agent's state, by path."""
    rejection: Crash | None = None
    """The provider's client raised on this request. The other fields then hold what it was handed."""
    refused_tools: tuple[RefusedTool, ...] = ()
    response_format: ResponseFormat | None = None
    format_on_model: bool = False
    """The model's own settings hand OpenAI's SDK a `response_format` to parse."""
    call: ModelCall | None = None
    wire: Wire | None = None
    """None if the client refuses the request, or builds none that we can read."""
    on_vertex: bool = False
    """Gemini's own client sends the request to Vertex AI."""
    thinking: bool | None = None
    """What a request in OpenAI's form says of the model's thinking mode. None leaves it to the model."""
    masks: dict[str, str] = field(default_factory=dict, repr=False, compare=False)
    """The secret behind each `$NAME` in its texts. Only for counting tokens: never show it."""

    @property
    def provider(self) -> str:
        return self.model.partition(":")[0]

    @property
    def system_prompt(self) -> str:
        return "".join(part.text for part in self.prompt)

    @property
    def tool_names(self) -> tuple[str, ...]:
        return tuple(tool.name for tool in self.tools)

    def tool(self, name: str) -> SentTool | None:
        return next((tool for tool in self.tools if tool.name == name), None)

    def hidden_by(self, tool: str) -> str | None:
        return next((layer.middleware for layer in self.layers if tool in layer.tools_removed), None)


@dataclass(frozen=True)
class Obstacle:
    """A hook that kept the probe from the model, and that it went on without."""

    middleware: str
    event: str
    problem: Problem
    crash: Crash | None = None
    is_by_design: bool = False
    """It is a library's, and only asks a model to choose. What it chooses from was seen, so this is no gap."""


@dataclass(frozen=True)
class Probe:
    """A request, or the reason why there is none. It has both if only the model is unknown."""

    request: Request | None = None
    reason: Problem | None = None
    obstacles: tuple[Obstacle, ...] = ()
