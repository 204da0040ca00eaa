"""The ways in which a checkpointer can be called."""

from typing import Any

from stacklint.snapshot import Place
from stacklint.snapshot.checkpointer import Checkpointer
from stacklint.worker.describe.values import names_in, only_raises


def describe_checkpointer(saver: Any, place: Place) -> Checkpointer | None:
    if saver is None or isinstance(saver, bool):
        return None
    kind = type(saver)
    return Checkpointer(
        kind.__name__,
        place,
        has_sync=not any(only_raises(getattr(kind, name, None)) for name in ("get_tuple", "put")),
        has_async=not any(only_raises(getattr(kind, name, None)) for name in ("aget_tuple", "aput")),
        is_bound_to_loop="InvalidStateError" in names_in(getattr(kind, "get_tuple", None)),
    )
