"""The user's own description of the `task` tool."""

from dataclasses import dataclass

from stacklint.snapshot import Agent, Place, Snapshot


@dataclass(frozen=True)
class TaskOverride:
    text: str
    place: Place
    unnamed: list[str]
    """The subagents that the request then never names."""


def task_override(agent: Agent, snapshot: Snapshot) -> TaskOverride | None:
    """From a `SubAgentMiddleware` of the user's own, or else from the profile."""
    for layer in (*agent.declared.middleware, *agent.middleware):
        if layer.origin != "default" and layer.is_a("SubAgentMiddleware"):
            text = layer.task_description
            return (
                None
                if text is None
                else TaskOverride(text, layer.place.argument("task_description"), _unnamed_subagents(agent))
            )
    if agent.kind == "deep" and (found := snapshot.profiles.description_overrides(agent.profile_lookup).get("task")):
        place = found.field("tool_description_overrides").argument("task")
        return TaskOverride(found.profile.tool_description_overrides["task"], place, _unnamed_subagents(agent))
    return None


def _unnamed_subagents(agent: Agent) -> list[str]:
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
