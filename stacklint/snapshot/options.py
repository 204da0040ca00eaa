"""How the user set up one of the libraries' own middleware, and the library objects that their own one uses."""

from dataclasses import dataclass

from stacklint.snapshot.hooks import Function


@dataclass(frozen=True)
class ErrorKind:
    """An exception class."""

    lineage: tuple[str, ...] = ("Exception", "BaseException")
    """The class's name, and those of its bases."""
    subclasses: tuple[str, ...] | None = ()
    """The names of the classes below it. None if any class may be."""


ANY_ERROR = ErrorKind(subclasses=None)


@dataclass(frozen=True)
class Retry:
    attempts: int
    errors: tuple[ErrorKind, ...] | None
    """None if a function of the user's decides."""
    raises_at_the_end: bool


@dataclass(frozen=True)
class Options:
    tools: tuple[str, ...] | None = None
    """The tools to which a limit, retry, error handler, emulator or screen applies. None for all."""
    thread_limit: int | None = None
    run_limit: int | None = None
    retry: Retry | None = None
    error_handlers: tuple[Function | None, ...] = ()
    """The layer's `on_error`, `aon_error` or `on_failure`. None for a callable that is no function of the user's."""
    folder: str | None = None
    """Where its shell or its file tools work on this machine. None for a shell's temporary folder."""


@dataclass(frozen=True)
class Referent:
    """A library's object that a middleware's code reaches through an attribute, a closure or a global."""

    lineage: tuple[str, ...]
    """As `package.Class`. For a chain or a wrapper around a chat model: that of the model."""
    tags: tuple[str, ...] = ()
    replies_in_blocks: bool = False
    """The object is a chat model whose plain replies have a list as their `content`."""

    @property
    def is_model(self) -> bool:
        return "langchain_core.BaseChatModel" in self.lineage
