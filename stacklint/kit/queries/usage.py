"""What several profile rules ask of a snapshot."""

from collections.abc import Iterator

from stacklint.snapshot import Registration, Snapshot
from stacklint.wording import nearest

BUILT_IN_TOOLS = frozenset(
    {"ls", "read_file", "write_file", "edit_file", "delete", "glob", "grep", "execute", "task", "write_todos"}
)
"""Whether an agent has one of these depends on its backend and on the release, so naming one is never a slip."""


def known_tools(snapshot: Snapshot) -> Iterator[tuple[Registration, set[str]]]:
    """For each harness profile in use, every tool name that it could be aimed at. Nothing if that is not certain."""
    if snapshot.tools_unknown or snapshot.failure:
        return
    for registration in snapshot.profiles.harness:
        if agents := [
            agent for agent in snapshot.agents if registration in snapshot.profiles.behind(agent.profile_lookup)
        ]:
            names = {name for agent in agents for name in (*agent.tools, *agent.offered_tools)}
            added = {
                name
                for agent in agents
                if agent.request
                for layer in agent.request.layers
                for name in layer.tools_added
            }
            yield registration, names | added | BUILT_IN_TOOLS


def tool_advice(name: str, known: set[str], snapshot: Snapshot) -> str:
    tools = (tool for agent in snapshot.agents for tool in agent.tools.values())
    renamed = next(
        (tool.name for tool in tools if tool.definition and tool.definition.qualname.rpartition(".")[2] == name), None
    )
    meant = renamed or nearest(name, known)
    return f"did you mean `{meant}`?" if meant else "use the tool's `.name`; `stacklint show` lists them"
