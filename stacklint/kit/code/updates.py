"""The state updates that a hook returns."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from stacklint.syntax.values import Value

if TYPE_CHECKING:
    from stacklint.kit.code.hooks import HookSyntax


def returned_updates(hook: HookSyntax) -> Iterator[Value]:
    for origin in (origin for answer in hook.answers() for origin in answer.origins()):
        if origin.called() == "ExtendedModelResponse":
            command = origin.argument("command", 1)
            yield from filter(None, map(_update_of, command.origins() if command else ()))
        elif origin.called() == "Command":
            yield from filter(None, [_update_of(origin)])
        elif not hook.hook.is_wrapper:
            yield origin


def _update_of(command: Value) -> Value | None:
    """A command for another graph updates that graph's state."""
    is_ours = command.called() == "Command" and not command.argument("graph")
    return command.argument("update") if is_ours else None
