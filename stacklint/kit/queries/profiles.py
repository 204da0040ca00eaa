"""What the user's profiles say of tools: the description of `task`, and names that are no tool's."""

from dataclasses import dataclass

from stacklint.kit.declaring import Unsure
from stacklint.snapshot import Agent, Place, Registration, Snapshot
from stacklint.snapshot.catalogue import BUILT_IN_TOOLS, DELEGATING_TOOL
from stacklint.wording import nearest


@dataclass(frozen=True)
class TaskOverride:
    text: str
    place: Place
    unnamed: list[str]
    """The subagents that the request then never names."""


def task_override(agent: Agent, snapshot: Snapshot) -> TaskOverride | None:
    """The user's description of `task`: from a `SubAgentMiddleware` of the user's own, or else from the profile."""
    for layer in (*agent.declared.middleware, *agent.middleware):
        if layer.origin != "default" and layer.is_a("SubAgentMiddleware"):
            text, place = layer.task_description, layer.place.argument("task_description")
            return None if text is None else TaskOverride(text, place, _unnamed_subagents(agent))
    if agent.kind == "deep" and (
        found := snapshot.profiles.description_overrides(agent.profile_lookup).get(DELEGATING_TOOL)
    ):
        place = found.field("tool_description_overrides").argument(DELEGATING_TOOL)
        return TaskOverride(found.profile.tool_description_overrides[DELEGATING_TOOL], place, _unnamed_subagents(agent))
    return None


def _unnamed_subagents(agent: Agent) -> list[str]:
    """The subagents that neither the `task` tool nor the system prompt mentions, if `task` is offered at all."""
    task = agent.request.tool(DELEGATING_TOOL) if agent.request else None
    if agent.request is None or task is None:
        return []
    told = f"{task.description} {task.parameters} {agent.request.system_prompt}"
    reachable = [subagent for subagent in agent.subagents if subagent.kind != "remote"]
    unnamed = [subagent for subagent in reachable if subagent.name not in told]
    # A list written by hand may leave the automatic subagent out on purpose.
    is_deliberate = len(unnamed) < len(reachable) and all(subagent.automatic for subagent in unnamed)
    return [] if is_deliberate else [subagent.name for subagent in unnamed]


def missing_tool_advice(name: str, registration: Registration, snapshot: Snapshot) -> str | None:
    """The next step for a name in a profile that is no tool of the agents that use it. None if the name is fine."""
    agents = [agent for agent in snapshot.agents if registration in snapshot.profiles.behind(agent.profile_lookup)]
    known = {name for agent in agents for name in agent.known_tools} | BUILT_IN_TOOLS
    known |= {name for agent in agents if agent.request for layer in agent.request.layers for name in layer.tools_added}
    if not agents or name in known:
        return None
    tools = (tool for agent in snapshot.agents for tool in agent.tools.values())
    renamed = next((tool.name for tool in tools if tool.code_name == name), None)
    meant = renamed or nearest(name, known)
    return f"did you mean `{meant}`?" if meant else "use the tool's `.name`; `stacklint show` lists them"


def for_an_unbuilt_agent(registration: Registration, snapshot: Snapshot) -> Unsure:
    """What a rule yields for a profile that looks unused, where a call of a constructor did not run."""
    reason = f"the profile for `{registration.key}` may be for this agent, which was not built"
    return Unsure(reason, at=Place("exact", snapshot.unreached[:1]))
