"""The user's own description of the `task` tool."""

from dataclasses import dataclass

from stacklint.kit.queries.usage import description_overrides, override_place
from stacklint.snapshot import Agent, Place, Snapshot

PLACEHOLDER = "{available_agents}"


@dataclass(frozen=True)
class TaskOverride:
    text: str
    place: Place


def task_override(agent: Agent, snapshot: Snapshot) -> TaskOverride | None:
    """From a `SubAgentMiddleware` of the user's own, or else from the profile."""
    for layer in (*agent.declared.middleware, *agent.middleware):
        if layer.origin != "default" and layer.is_a("SubAgentMiddleware"):
            text = layer.task_description
            return None if text is None else TaskOverride(text, layer.place.argument("task_description"))
    if agent.kind == "deep" and (found := description_overrides(agent, snapshot).get("task")):
        return TaskOverride(found[0], override_place(found[1], "task"))
    return None


def unnamed_subagents(agent: Agent) -> list[str]:
    """Those that neither the `task` tool nor the system prompt mentions, if `task` is offered at all."""
    task = agent.request.tool("task") if agent.request else None
    if agent.request is None or task is None:
        return []
    told = f"{task.description} {task.parameters} {agent.request.system_prompt}"
    reachable = [subagent for subagent in agent.subagents if subagent.kind != "remote"]
    unnamed = [subagent for subagent in reachable if subagent.name not in told]
    # A list written by hand may leave the automatic subagent out on purpose.
    is_deliberate = len(unnamed) < len(reachable) and all(subagent.automatic for subagent in unnamed)
    return [] if is_deliberate else [subagent.name for subagent in unnamed]
