"""The table of who may call what."""

import itertools
from dataclasses import dataclass, replace

from stacklint.snapshot import Agent, Fact, Snapshot
from stacklint.snapshot.safety import FILE_TOOLS

_EVERYWHERE = "/**"
WORDS = {
    "open": ("yes", "it runs without asking"),
    "unshown": ("yes, hidden", "the model is not shown it, but a call of it runs"),
    "approval": ("asks", "a person must approve"),
    "sometimes": ("depends", "on the arguments, or on something else that was made up"),
    "refused": (
        "refused",
        "a hook stops the call, or a permission denies /**, which skips names that start with a dot",
    ),
    "absent": ("–", "it has no such tool"),
    "unknown": ("unknown", "stacklint could not see it, or could not try it"),
}


@dataclass(frozen=True)
class AccessTable:
    title: str
    scenario: str
    agents: list[Agent]
    rows: dict[str, list[str]]
    """For each tool, one of `WORDS` for each agent."""
    is_incomplete: bool
    """There may be tools whose names are not known."""

    def column(self, name: str) -> "AccessTable":
        kept = [index for index, agent in enumerate(self.agents) if agent.is_named(name)]
        rows = {tool: [kinds[index] for index in kept] for tool, kinds in self.rows.items()}
        rows = {tool: kinds for tool, kinds in rows.items() if set(kinds) != {"absent"}}
        return replace(self, agents=[self.agents[index] for index in kept], rows=rows)


def access_tables(snapshot: Snapshot) -> list[AccessTable]:
    """For each root: with no scenario, and in each one."""
    runs = (snapshot, *snapshot.scenarios)
    return [_table(root, run) for run in runs for root in run.roots if root.route not in snapshot.repeated]


def _table(root: Agent, snapshot: Snapshot) -> AccessTable:
    agents = [agent for agent in root.walk() if not agent.only_hosts]
    tools = dict.fromkeys(name for agent in agents for name in agent.callable_tools)
    return AccessTable(
        f"{snapshot.target}: {root.name}" + (f", in the scenario {snapshot.scenario}" if snapshot.scenario else ""),
        snapshot.scenario,
        agents,
        {tool: [_cell(agent, tool, snapshot) for agent in agents] for tool in tools},
        any(map(snapshot.may_have_more_tools, agents)),
    )


def _cell(agent: Agent, tool: str, snapshot: Snapshot) -> str:
    """A file tool applies the permissions in its body, which no trial runs."""
    cell = _up_to_the_body(agent, tool, snapshot)
    if cell in ("absent", "refused", "unknown") or not agent.is_file_tool(tool):
        return cell
    operations = {operation for operation, tools in FILE_TOOLS.items() if tool in tools}
    rules = [rule for rule in agent.safety.permissions if operations.intersection(rule.operations)]
    leading = itertools.takewhile(lambda rule: rule.mode == "deny", rules)
    if any(_EVERYWHERE in rule.paths for rule in leading) and not agent.safety.dotfiles:
        return "refused"
    return "sometimes" if cell == "open" and any(rule.mode == "deny" for rule in rules) else cell


def _up_to_the_body(agent: Agent, tool: str, snapshot: Snapshot) -> str:
    if snapshot.untried and tool in agent.offered_tools and agent.knows(Fact.GATES):
        # Nothing was tried, so all that is known is what the gates declare.
        has_hooks = not agent.knows(Fact.GUARDS) or any(guard.kind == "hook" for guard in agent.safety.guards)
        return "unknown" if has_hooks else agent.access(tool)
    outcome = snapshot.outcome(agent, tool)
    if outcome == "runs":
        return "open" if tool in agent.offered_tools else "unshown"
    return "approval" if outcome == "pauses" else outcome
