"""Who may call what: the one answer that `show`, the report, the chart, the editor and the lock all give.

Where a tool was tried, its trial is the answer. Otherwise the gates say what they can, and that is never "refused".
"""

from typing import TYPE_CHECKING, Literal

from stacklint.snapshot.catalogue import FILE_TOOLS
from stacklint.snapshot.facts import Fact
from stacklint.snapshot.policy import ANY_NAME, Outcome

if TYPE_CHECKING:
    from stacklint.snapshot.agent import Agent
    from stacklint.snapshot.snapshot import Snapshot

Access = Literal["open", "unshown", "approval", "sometimes", "refused", "absent", "unknown"]
"""An `Outcome` in a reader's words. `unshown`: the model is not offered the tool, but a call of it runs."""


def access_of(snapshot: "Snapshot", agent: "Agent", tool: str) -> Access:
    if tool in agent.offered_tools and _tried(agent, tool) is None and _only_gates_decide(agent):
        return known_access(agent, tool)
    return _worded(_outcome(snapshot, agent, tool), agent, tool)


def known_access(agent: "Agent", tool: str) -> Access:
    """The access to an offered tool. Where `access_of` says "unknown": what the gates and permissions declare."""
    if (outcome := _tried(agent, tool)) and outcome != "unknown":
        return _worded(outcome, agent, tool)
    if gate := agent.safety.gate(tool):
        return "sometimes" if gate.conditional else "approval"
    return "sometimes" if is_denied_some_paths(agent, tool) else "open"


def outcomes_of(snapshot: "Snapshot", agent: "Agent") -> dict[str, str]:
    """What became of a call of each tool. `*` stands for the tools that were not seen."""
    rest = _outcome(snapshot, agent, ANY_NAME)
    named: dict[str, str] = {tool: _outcome(snapshot, agent, tool) for tool in agent.callable_tools}
    return named if rest == "absent" else named | {ANY_NAME: rest}


def _outcome(snapshot: "Snapshot", agent: "Agent", tool: str) -> Outcome:
    if outcome := _tried(agent, tool):
        return outcome
    is_seen = agent.assembled or bool(agent.subagents)
    is_untried = tool in agent.offered_tools or (snapshot.untried is not None and tool in agent.tools)
    return "absent" if is_seen and not is_untried and not snapshot.may_have_more_tools(agent) else "unknown"


def _tried(agent: "Agent", tool: str) -> Outcome | None:
    trial = agent.trial(tool)
    if trial is None or tool not in agent.offered_tools:
        return trial.outcome if trial else None
    if trial.tool == ANY_NAME:  # That trial is about the tools that were not seen.
        return None
    return "sometimes" if trial.outcome == "runs" and is_denied_some_paths(agent, tool) else trial.outcome


def _worded(outcome: Outcome, agent: "Agent", tool: str) -> Access:
    if outcome == "runs":
        return "open" if tool in agent.offered_tools else "unshown"
    return "approval" if outcome == "pauses" else outcome


def _only_gates_decide(agent: "Agent") -> bool:
    is_known = agent.knows(Fact.GATES) and agent.knows(Fact.GUARDS)
    return is_known and all(guard.kind != "hook" for guard in agent.safety.guards)


def is_denied_some_paths(agent: "Agent", tool: str) -> bool:
    """A trial shows that some path is open. Not even `/**` closes them all: it misses names that start with a dot."""
    operation = next((operation for operation, tools in FILE_TOOLS.items() if tool in tools), None)
    if operation is None or not agent.is_file_tool(tool):
        return False
    return any(rule.mode == "deny" and operation in rule.operations for rule in agent.safety.permissions)
