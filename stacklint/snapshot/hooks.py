"""The hooks of a middleware."""

from dataclasses import dataclass

from stacklint.snapshot.place import Place

HOOKS = ("before_agent", "before_model", "wrap_model_call", "after_model", "wrap_tool_call", "after_agent")
"""In the order in which they fire. Each has an async twin, prefixed with `a`."""


@dataclass(frozen=True)
class Function:
    """A function that the user wrote."""

    name: str
    definition: Place
    is_async: bool


@dataclass(frozen=True)
class Hook:
    name: str
    """As the class has it, such as `awrap_model_call`."""
    function: Function | None = None
    """None when the hook is a library's own."""
    decorator: str | None = None
    """The LangChain decorator that made the middleware, such as `dynamic_prompt`."""

    @property
    def event(self) -> str:
        """The name without the async prefix."""
        return self.name if self.name in HOOKS else self.name[1:]
