"""How a parent declares a subagent."""

from stacklint.snapshot import Delegation
from stacklint.worker.tree import LiveAgent


def describe_delegation(agent: LiveAgent) -> Delegation | None:
    if agent.spec is None or agent.spec_place is None:
        return None
    description = agent.spec.get("description")
    return Delegation(
        agent.spec_place,
        tuple(map(str, agent.spec)),
        None if description is None else str(description),
        agent.automatic,
        agent.spec.get("mode") == "fork",
    )
