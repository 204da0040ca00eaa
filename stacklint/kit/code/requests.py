"""Where the user's code changed a request: its system prompt, or a setting."""

from collections.abc import Iterator
from dataclasses import dataclass

from stacklint.kit.code.hooks import HookSyntax, user_hooks
from stacklint.kit.code.search import occurrences
from stacklint.snapshot import Agent, Layer, Middleware, Place, Snapshot
from stacklint.syntax.values import Value


@dataclass(frozen=True)
class Author:
    middleware: Middleware
    change: Layer
    hooks: tuple[HookSyntax, ...]

    @property
    def before(self) -> str:
        return self.change.system_before or ""

    @property
    def after(self) -> str:
        return self.change.system_after or ""

    @property
    def definition(self) -> Place:
        return self.hooks[0].definition if self.hooks else self.middleware.place

    def walk(self) -> Iterator[tuple[HookSyntax, Value]]:
        return ((hook, value) for hook in self.hooks for value in hook.walk())


def prompt_authors(agent: Agent, snapshot: Snapshot) -> Iterator[Author]:
    """Each middleware of the user's own that changed the system prompt on its way to the model."""
    for change in agent.request.layers if agent.request else ():
        layer = agent.layer(change.middleware)
        if layer and layer.definition and (change.system_after is not None or change.system_is_str):
            yield Author(layer, change, tuple(user_hooks(layer, snapshot, "wrap_model_call")))


def setting_place(agent: Agent, snapshot: Snapshot, name: str) -> Place:
    """Where a setting was chosen: in the wrapper that set it last, or else in the call that makes the model."""
    call = agent.request.call if agent.request else None
    layer = agent.layer(call.setters.get(name, "")) if call else None
    if layer is None:
        return (call.place if call else agent.place).argument(name)
    spelt = {each.node for each in occurrences(snapshot, name)}
    written = [value for hook in user_hooks(layer, snapshot) for value in hook.walk() if value.node in spelt]
    return written[-1].line() if written else layer.definition or layer.listed_at
