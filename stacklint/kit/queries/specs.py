"""What the rules about subagents share."""

from stacklint.snapshot import Agent, Delegation, Snapshot
from stacklint.wording import nearest

_OTHER_WORDS = {
    "prompt": "system_prompt",
    "instructions": "system_prompt",
    "system": "system_prompt",
    "system_message": "system_prompt",
    "llm": "model",
    "desc": "description",
    "graph": "runnable",
    "agent": "runnable",
    "tool_configs": "interrupt_on",
    "output_schema": "response_format",
}
# Arguments of `create_deep_agent` that resemble a key, but mean something else.
_NO_SLIPS = ("memory", "model", "mode", "model_kwargs", "model_settings", "state_schema", "store")


def written_spec(agent: Agent) -> Delegation | None:
    """How the user declared a subagent. None for a root, and for the automatic subagent."""
    return None if agent.automatic else agent.delegation


def unknown_keys(spec: Delegation) -> dict[str, str | None]:
    """Each key that deepagents ignores, with the missing key that it probably stands for."""
    if not spec.known_keys:
        return {}
    missing = [key for key in (*spec.known_keys, "runnable") if key not in spec.keys]
    return {key: _meant(key, missing) for key in spec.keys if key not in spec.known_keys}


def crashed_on_missing(snapshot: Snapshot, agent: Agent, key: str | None) -> bool:
    """Construction of the agent's parent stopped because a spec lacks this key."""
    crash, parent = snapshot.crash, snapshot.parent_of(agent)
    if crash is None or parent is None or parent.assembled or "create_deep_agent" not in crash.functions:
        return False
    return (crash.type, crash.message) == ("KeyError", repr(key))


def _meant(key: str, missing: list[str]) -> str | None:
    if key in _OTHER_WORDS:
        return _OTHER_WORDS[key] if _OTHER_WORDS[key] in missing else None
    return None if key in _NO_SLIPS else nearest(key, missing)
