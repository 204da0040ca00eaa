"""The graphs that a `langgraph.json` lists, as the LangGraph server would find them after the import."""

from dataclasses import dataclass

from stacklint.snapshot.place import Place


@dataclass(frozen=True)
class FactoryParameter:
    name: str
    """With its `*` or `**`."""
    is_runtime: bool
    """It is annotated as a `ServerRuntime`."""
    takes_keyword: bool


@dataclass(frozen=True)
class ListedGraph:
    location: str
    """What stands before the colon, as written."""
    name: str
    entry: Place
    """Its line in the `langgraph.json`."""
    path: str
    """The Python file."""
    parameters: tuple[FactoryParameter, ...] | None = None
    """None if it is no factory."""
    definition: Place | None = None
    """Of a factory."""
    other_runnable: str | None = None
    """Its class, if it is a runnable and no graph."""
    persistence: tuple[str, ...] = ()
    """Which of `checkpointer` and `store` a compiled graph has of its own."""

    @property
    def is_loaded_by_path(self) -> bool:
        """Otherwise the server imports `location` as a module."""
        return "/" in self.location
