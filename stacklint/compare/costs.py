"""What a rehearsed conversation with each root agent costs, on both sides."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from stacklint.compare.comparison import paired
from stacklint.compare.lockfile import AgentRoute, LockedTarget, Targets
from stacklint.snapshot import Agent
from stacklint.tokens.conversation import Breaker, conversation_of

CONVERSATIONS = 1_000

Roots = Mapping[tuple[str, AgentRoute], Agent]
"""By their target's name in the lock, and their route."""


@dataclass(frozen=True)
class Cost:
    dollars: float | None = None
    """For `CONVERSATIONS`."""
    cached_share: float | None = None
    breaker: Breaker | None = None
    unknown: str = ""
    """Why there are no dollars."""


@dataclass(frozen=True)
class CostChange:
    target: str
    route: AgentRoute
    before: Cost | None
    """None for an agent that this side does not have."""
    after: Cost | None


def cost_changes(before: Targets, after: Targets, old: Roots, new: Roots) -> Iterator[CostChange]:
    for key in sorted(before | after):
        for was, now in paired(*(side.get(key, LockedTarget(key)) for side in (before, after))):
            one, other = old.get((key, was.route)) if was else None, new.get((key, now.route)) if now else None
            # A root that two targets share is counted under the first.
            if (agent := other or one) and bool(one) == bool(was) and bool(other) == bool(now):
                cost = _cost(other) if other else None
                # A prompt may hold the base's temporary path, which must not look like a change in price.
                is_same = key in before and key in after and before[key].agents == after[key].agents
                yield CostChange(key, agent.route, cost if is_same else _cost(one) if one else None, cost)


def _cost(root: Agent) -> Cost:
    conversation = conversation_of(root)
    if conversation is None or not conversation.is_whole:
        stop = next((each.unplayed for each in root.scenes if each.unplayed), None)
        return Cost(unknown=f"the conversation could not be played to the end{f' ({stop.message})' if stop else ''}")
    if conversation.dollars is None:
        unknown = "the model is made up" if "model" in root.assumed else f"`{conversation.unpriced[0]}` has no price"
        return Cost(None, conversation.cached_share, conversation.breaker, unknown)
    return Cost(CONVERSATIONS * conversation.dollars, conversation.cached_share, conversation.breaker)
