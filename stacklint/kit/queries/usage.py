"""What several profile rules ask of a snapshot."""

from collections.abc import Iterator

from stacklint.snapshot import Agent, Place, Registration, Snapshot
from stacklint.wording import nearest

BUILT_IN_TOOLS = frozenset(
    {"ls", "read_file", "write_file", "edit_file", "delete", "glob", "grep", "execute", "task", "write_todos"}
)
"""Whether an agent has one of these depends on its backend and on the release, so naming one is never a slip."""


def override_place(registration: Registration, tool: str) -> Place:
    return registration.field("tool_description_overrides").argument(tool)


def description_overrides(agent: Agent, snapshot: Snapshot) -> dict[str, tuple[str, Registration]]:
    """The user's overrides that an agent gets, each with the registration that set it."""
    found: dict[str, tuple[str, Registration]] = {}
    for registration in snapshot.profiles.behind(agent.profile_lookup):
        for tool, text in registration.profile.tool_description_overrides.items():
            found.setdefault(tool, (text, registration))
    return found


def agents_using(registration: Registration, snapshot: Snapshot) -> list[Agent]:
    return [agent for agent in snapshot.agents if registration in snapshot.profiles.behind(agent.profile_lookup)]


def known_tools(snapshot: Snapshot) -> Iterator[tuple[Registration, set[str]]]:
    """For each harness profile in use, every tool name that it could be aimed at. Nothing if that is not certain."""
    if snapshot.tools_unknown or snapshot.failure:
        return
    for registration in snapshot.profiles.harness:
        if agents := agents_using(registration, snapshot):
            names = {name for agent in agents for name in (*agent.tools, *agent.offered_tools)}
            added = {
                name
                for agent in agents
                if agent.request
                for layer in agent.request.layers
                for name in layer.tools_added
            }
            yield registration, names | added | BUILT_IN_TOOLS


def fits(registration: Registration, agent: Agent) -> bool:
    """Whether the key is one that deepagents tries for the agent's model."""
    return agent.model is not None and registration.key in agent.model.profile_keys


def tool_advice(name: str, known: set[str], snapshot: Snapshot) -> str:
    tools = (tool for agent in snapshot.agents for tool in agent.tools.values())
    renamed = next(
        (tool.name for tool in tools if tool.definition and tool.definition.qualname.rpartition(".")[2] == name), None
    )
    meant = renamed or nearest(name, known)
    return f"did you mean `{meant}`?" if meant else "use the tool's `.name`; `stacklint show` lists them"
