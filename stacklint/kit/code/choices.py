"""Where the user chose a setting of a request."""

from stacklint.kit.code.finding import occurrences
from stacklint.kit.code.hooks import user_hooks
from stacklint.snapshot import Agent, Place, Snapshot


def setting_place(agent: Agent, snapshot: Snapshot, name: str) -> Place:
    """In the wrapper that set it last, or else in the call that makes the model."""
    call = agent.request.call if agent.request else None
    layer = agent.layer(call.setters.get(name, "")) if call else None
    if layer is None:
        return (call.place if call else agent.place).argument(name)
    spelt = {each.node for each in occurrences(snapshot, name)}
    written = [value for hook in user_hooks(layer, snapshot) for value in hook.walk() if value.node in spelt]
    return written[-1].line() if written else layer.definition or layer.argument or layer.place
