"""A tool as it is registered. `SentTool` is the same tool as the provider gets it."""

from dataclasses import dataclass

from stacklint.snapshot.place import Place

USER = "user"
"""The source of a tool from `tools=`, and of the user's part of the prompt."""


@dataclass(frozen=True)
class Field:
    """Where the user declared one field of a schema."""

    path: tuple[str, ...]
    """The property names that lead to it from the schema's root."""
    place: Place


@dataclass(frozen=True)
class Parameter:
    """A parameter of a tool's function, or a field of its `args_schema`."""

    name: str
    place: Place
    shown_as: str | None
    """The parameter's name in the schema that the model gets. None if the model does not see it."""
    typed: bool = True
    """The parameter has an annotation other than `Any` or `object`."""
    framework_type: str | None = None
    """The LangChain type or marker in its annotation, such as `ToolRuntime`. None for ordinary data."""
    optional: bool = False
    """The parameter's annotation is a union."""
    required: bool = True
    in_signature: bool = True
    is_unfilled: bool = False
    """A call needs a value for it, and neither the model nor LangChain gives one."""
    state_key: str | None = None
    """The key of its `InjectedState`, if a call needs the state to have that key."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    source: str
    """`user`, or the name of the middleware that supplies it."""
    identity: int
    """Equal for the same function, within one snapshot."""
    place: Place
    """Where the user made it, or else passed it."""
    argument: Place | None = None
    """The tool's item in `tools=`."""
    definition: Place | None = None
    """The tool's function or class, if the user wrote it."""
    is_dict: bool = False
    """Given as a dict: the provider runs it, not the agent."""
    is_middleware: bool = False
    """No tool at all, but a middleware passed in `tools=`."""
    is_class: bool = False
    """A `BaseTool` subclass does the work in its own `_run`."""
    has_docstring: bool = False
    """The tool's function or its `args_schema` has one, which may be sent in place of a blank description."""
    parameters: tuple[Parameter, ...] = ()
    """Known only if the user wrote it."""
    mapping_fields: tuple[Field, ...] = ()
    """The arguments, at any depth, that are annotated as a `dict`."""
    functions: tuple[Place, ...] = ()
    """The definitions of what the user wrote to run it: the sync form, then the async one."""
    is_async_only: bool = False
    handles_errors: bool = False
    """The tool has `handle_tool_error`."""
    returns_direct: bool = False

    @property
    def code_name(self) -> str | None:
        """The name of the tool's function or class, if the user wrote it."""
        return self.definition.qualname.rpartition(".")[2] if self.definition else None

    @property
    def name_place(self) -> Place:
        """Where the tool gets its name."""
        if self.definition and self.is_class:
            return self.definition.member("name")
        if self.definition and self.code_name == self.name:
            return self.definition
        return self.place.argument("name")
