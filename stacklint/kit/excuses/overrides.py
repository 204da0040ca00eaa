"""A wrapper that the request was captured without, and that may have mended it."""

from stacklint.kit.code.hooks import user_hooks
from stacklint.kit.excuses.excuse import Excuse
from stacklint.snapshot import Agent, Snapshot


def possible_override(agent: Agent, snapshot: Snapshot) -> Excuse | None:
    """One that chooses the model or its settings."""
    skipped = (agent.layer(each.middleware) for each in agent.probe.obstacles if each.event == "wrap_model_call")
    for layer in filter(None, skipped):
        reason = f"`{layer.name}` did not run, and may choose another model or other settings"
        if layer.definition is None and "Router" in layer.name:
            return Excuse(reason, layer.argument or layer.place)
        for hook in user_hooks(layer, snapshot):
            if choice := next((each for name in ("model", "model_settings") for each in hook.overridden(name)), None):
                return Excuse(reason, choice.line())
    return None
