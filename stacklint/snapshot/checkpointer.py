"""The checkpointer that saves an agent's runs."""

from dataclasses import dataclass

from stacklint.snapshot.place import Place


@dataclass(frozen=True)
class Checkpointer:
    class_name: str
    place: Place
    """The argument that passes it."""
    has_sync: bool
    has_async: bool
    is_bound_to_loop: bool
    """The checkpointer's sync methods work only from another thread than its event loop's."""
