"""Who wrote a part of the prompt."""

from typing import Literal

from stacklint.snapshot import RESPONSE_FORMAT, USER, Agent

Owner = Literal["yours", "library", "mixed"]
"""`mixed`: the library's words surround the user's."""
_LOADERS = ("MemoryMiddleware", "SkillsMiddleware")


def is_users(agent: Agent, source: str) -> bool:
    """Whether the source of a tool is the user's own code."""
    layer = agent.layer(source)
    return source in (USER, RESPONSE_FORMAT) or (layer is not None and layer.definition is not None)


def owner_of(agent: Agent, source: str) -> Owner:
    """For the user's prompt, and for the text that a middleware adds."""
    layer = agent.layer(source)
    if layer is None:
        return "yours" if source == USER else "library"
    if any(map(layer.is_a, _LOADERS)):
        return "mixed"
    has_own_hook = any(hook.event == "wrap_model_call" and hook.function for hook in layer.hooks)
    if layer.prompt_author in (None, "user"):
        return "yours" if has_own_hook or layer.prompt_author else "library"
    return "mixed" if has_own_hook or layer.prompt_author == "both" else "library"
