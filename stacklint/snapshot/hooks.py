"""The hooks of a middleware, and its other members."""

from dataclasses import dataclass, field

from stacklint.snapshot.place import Place

HOOKS = ("before_agent", "before_model", "wrap_model_call", "after_model", "wrap_tool_call", "after_agent")
"""The events in the order in which they fire. Each has an async twin, prefixed with `a`."""

HOOK_NAMES = tuple(name for event in HOOKS for name in (event, f"a{event}"))

JUMP_TARGETS = ("end", "model", "tools")


@dataclass(frozen=True)
class Function:
    """A function that the user wrote."""

    name: str
    definition: Place
    is_async: bool


@dataclass(frozen=True)
class Override:
    """A method with which a subclass replaces the library's."""

    name: str
    definition: Place | None
    """None if the user did not write it."""
    names_used: tuple[str, ...]
    """The attributes and globals that it mentions."""


@dataclass(frozen=True)
class Calling:
    """How LangChain's call of a hook meets the user's function, with any decorators around it."""

    parameters: tuple[str, ...] = ()
    """The positional parameters that are left for LangChain to fill."""
    mismatch: str | None = None
    """The TypeError that the call raises."""
    is_async: bool = False
    wrappers: tuple[Function, ...] = ()
    """What the user's own decorators put around the function."""


@dataclass(frozen=True)
class Jumps:
    """Where a state hook may send the run."""

    declared: tuple[str, ...] = ()
    """The `can_jump_to` that LangChain wires: the sync hook's, or else its twin's."""
    inherited: tuple[str, ...] = ()
    """The `can_jump_to` of the library's hook that this one overrides."""
    variables: dict[str, str] = field(default_factory=dict)
    """The closure variables, and attributes such as `self.target`, whose value reads like a target."""


@dataclass(frozen=True)
class Hook:
    name: str
    """As the class has it, such as `awrap_model_call`."""
    function: Function | None = None
    """None when the hook is a library's own."""
    decorator: str | None = None
    """The LangChain decorator that made the middleware, such as `dynamic_prompt`."""
    calling: Calling = Calling()
    jumps: Jumps = Jumps()

    @property
    def event(self) -> str:
        """The name without the async prefix."""
        return self.name if self.name in HOOKS else self.name[1:]

    @property
    def is_async(self) -> bool:
        """Whether the hook is the twin that async runs use, however it is written."""
        return self.name not in HOOKS

    @property
    def is_wrapper(self) -> bool:
        return self.event.startswith("wrap_")


@dataclass(frozen=True)
class Method:
    name: str
    """As the class has it, which for an alias is not the function's own."""
    function: Function
    is_static: bool = False
    overrides_library: bool = False


@dataclass(frozen=True)
class Members:
    methods: tuple[Method, ...] = ()
    """The methods that the user wrote, in the order in which Python looks them up, overridden ones too."""
    callables: tuple[str, ...] = ()
    """The public attributes of the instance itself that can be called."""
