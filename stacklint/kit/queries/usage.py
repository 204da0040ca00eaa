"""The tool that a name in a profile was meant to be."""

from stacklint.snapshot import Registration, Snapshot
from stacklint.wording import nearest

_BUILT_IN_TOOLS = frozenset(
    {"ls", "read_file", "write_file", "edit_file", "delete", "glob", "grep", "execute", "task", "write_todos"}
)
"""Whether an agent has one of these depends on its backend and on the release, so naming one is never a slip."""


def missing_tool_advice(name: str, registration: Registration, snapshot: Snapshot) -> str | None:
    """The next step for a name in a profile that is no tool of the agents that use it. None if the name is fine."""
    agents = [agent for agent in snapshot.agents if registration in snapshot.profiles.behind(agent.profile_lookup)]
    known = {name for agent in agents for name in (*agent.tools, *agent.offered_tools)} | _BUILT_IN_TOOLS
    known |= {name for agent in agents if agent.request for layer in agent.request.layers for name in layer.tools_added}
    if not agents or name in known:
        return None
    tools = (tool for agent in snapshot.agents for tool in agent.tools.values())
    renamed = next(
        (tool.name for tool in tools if tool.definition and tool.definition.qualname.rpartition(".")[2] == name), None
    )
    meant = renamed or nearest(name, known)
    return f"did you mean `{meant}`?" if meant else "use the tool's `.name`; `stacklint show` lists them"
