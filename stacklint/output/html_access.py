"""The report's table of who may call what."""

from dataclasses import dataclass

from stacklint.snapshot import Agent, Fact, Snapshot

WORDS = {
    "open": ("yes", "it runs without asking"),
    "approval": ("asks", "a person must approve"),
    "sometimes": ("may ask", "it depends on the arguments"),
    "absent": ("–", "not offered"),
    "unknown": ("unknown", "stacklint could not see it"),
}


@dataclass(frozen=True)
class AccessTable:
    title: str
    agents: list[Agent]
    rows: dict[str, list[str]]
    """For each tool, one of `WORDS` for each agent."""
    is_incomplete: bool
    """There may be tools whose names are not known."""


def access_table(root: Agent, snapshot: Snapshot) -> AccessTable:
    agents = list(root.walk())
    tools = dict.fromkeys(name for agent in agents for name in agent.offered_tools)
    rows = {tool: [_cell(agent, tool, snapshot) for agent in agents] for tool in tools}
    return AccessTable(
        f"{snapshot.target}: {root.name}", agents, rows, any(_has_unknown_tools(agent, snapshot) for agent in agents)
    )


def _has_unknown_tools(agent: Agent, snapshot: Snapshot) -> bool:
    return snapshot.tools_unknown or "tools" in agent.assumed or not agent.knows(Fact.REGISTERED_TOOLS)


def _cell(agent: Agent, tool: str, snapshot: Snapshot) -> str:
    if not agent.assembled:
        return "unknown"
    access = agent.access(tool)
    if access == "absent":
        return "unknown" if _has_unknown_tools(agent, snapshot) else access
    return access if agent.knows(Fact.GATES) else "unknown"
