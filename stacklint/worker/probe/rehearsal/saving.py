"""Our own checkpointer, and what the user's could not save."""

from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver

from stacklint.worker.guard import failures
from stacklint.worker.runtime.frames import definition_of
from stacklint.worker.spy.tree import LiveAgent


class _ByReference:
    """Keeps each value as it is, so that a run can pause although the user's agent saves nothing."""

    def __init__(self) -> None:
        self._values: list[Any] = []

    def dumps_typed(self, value: Any) -> tuple[str, bytes]:
        self._values.append(value)
        return "reference", str(len(self._values) - 1).encode()

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        return self._values[int(data[1])]


def serializer_of(checkpointer: Any) -> Any:
    """None if there is no checkpointer, or if the user's own class may save in another way."""
    is_own = any(definition_of(getattr(type(checkpointer), name, None)) for name in ("put", "aput", "put_writes"))
    return None if is_own else getattr(checkpointer, "serde", None)


def chosen_serializer(checkpointer: Any) -> Any:
    """None if the checkpointer has the library's default."""
    serializer = serializer_of(checkpointer)
    return None if serializer is BaseCheckpointSaver.serde else serializer


def saver_with(serializer: Any) -> InMemorySaver:
    return InMemorySaver(serde=serializer or _ByReference())


def why_unsaved(value: Any, serializer: Any, agent: LiveAgent) -> str | None:
    member: LiveAgent | None = agent
    while member and member.build and member.build.arguments.get("checkpointer") is not False:
        member = member.parent
    if serializer is None or member:
        return None
    try:
        serializer.dumps_typed(value)
    except Exception as error:
        is_stand_in = any(word in str(error) for word in ("Mock", "SimpleNamespace"))
        return None if is_stand_in else str(failures.crash_of(error))
    return None
