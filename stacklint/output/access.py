"""The table of who may call what."""

from dataclasses import dataclass, replace

from stacklint.snapshot import Agent, Snapshot
from stacklint.snapshot.access import Access, access_of, is_denied_some_paths

WORDS = {
    "open": ("yes", "it runs without asking"),
    "unshown": ("yes, hidden", "the model is not shown it, but a call of it runs"),
    "approval": ("asks", "a person must approve"),
    "sometimes": ("depends", "on the arguments, or on something else that was made up; what may happen is below it"),
    "refused": ("refused", "a hook or a file permission stops the call"),
    "absent": ("–", "it has no such tool"),
    "unknown": ("unknown", "stacklint could not see it, or could not try it"),
}
_REACHES = {"runs": "yes", "pauses": "asks", "refused": "refused"}
_REMARKS = {"open": "", "sometimes": "depends on the call"}


@dataclass(frozen=True)
class AccessTable:
    title: str
    scenario: str
    agents: list[Agent]
    rows: dict[str, list[Access]]
    """For each tool, one of `WORDS` for each agent."""
    is_incomplete: bool
    """There may be tools whose names are not known."""
    alternatives: dict[tuple[str, tuple[str, ...]], str]
    """For a tool and an agent's route whose access depends on the call: what may become of one."""

    def column(self, name: str) -> "AccessTable":
        kept = [index for index, agent in enumerate(self.agents) if agent.is_named(name)]
        rows = {tool: [kinds[index] for index in kept] for tool, kinds in self.rows.items()}
        rows = {tool: kinds for tool, kinds in rows.items() if set(kinds) != {"absent"}}
        return replace(self, agents=[self.agents[index] for index in kept], rows=rows)


def access_tables(snapshot: Snapshot) -> list[AccessTable]:
    """The tables of each root: with no scenario, and in each one."""
    runs = (snapshot, *snapshot.scenarios)
    pairs = ((root, run) for run in runs for root in (*run.roots, *run.node_agents))
    return [_table(root, run) for root, run in pairs if root.route not in snapshot.repeated]


def _table(root: Agent, snapshot: Snapshot) -> AccessTable:
    agents = [agent for agent in root.walk() if not agent.only_hosts]
    tools = dict.fromkeys(name for agent in agents for name in agent.callable_tools)
    return AccessTable(
        f"{snapshot.target}: {root.name}" + (f", in the scenario {snapshot.scenario}" if snapshot.scenario else ""),
        snapshot.scenario,
        agents,
        {tool: [access_of(snapshot, agent, tool) for agent in agents] for tool in tools},
        any(map(snapshot.may_have_more_tools, agents)),
        {(tool, agent.route): _alternatives(agent, tool) for tool in tools for agent in agents},
    )


def _alternatives(agent: Agent, tool: str) -> str:
    trial = agent.trial(tool)
    reaches = {*trial.others, trial.reached, trial.at_most} if trial and trial.reached else {"runs"}
    if agent.safety.gate(tool) and "runs" in reaches:
        reaches.add("pauses")
    if is_denied_some_paths(agent, tool):
        reaches.add("refused")
    return " or ".join(word for reach, word in _REACHES.items() if reach in reaches) if len(reaches) > 1 else ""


def access_remark(snapshot: Snapshot, agent: Agent, tool: str) -> str:
    """What to write beside an offered tool where there is no table. Empty if the tool is open."""
    access = access_of(snapshot, agent, tool)
    return "gated, not tried" if access == "unknown" and agent.safety.gate(tool) else _REMARKS.get(access, access)
