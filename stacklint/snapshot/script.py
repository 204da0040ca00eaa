"""A conversation to rehearse, as plain data: what the user says, and what the model and the tools answer."""

from collections.abc import Container
from dataclasses import dataclass, replace
from typing import Any, Literal

from stacklint.snapshot.catalogue import DELEGATING_TOOL

ANY_TOOL = "*"
"""In place of a tool's name: the offered tool that has been called least."""
EVERY_TOOL = "**"
"""In place of a tool's name: each offered tool that can be called beside others, twice if it takes arguments."""
SAME_CALL = "="
"""In place of a tool's name: the agent's first call again, with the same arguments."""
QUESTION = "Please help me with this."

Decision = Literal["approve", "reject", "wait", "garble"]
"""The answer to every pause. `wait` gives none, which ends the conversation there. `garble` gives nonsense."""
Flaw = Literal["unparsable", "cut-off", "empty", "missing", "mistyped", "unknown"]
"""What is wrong with a reply. The last three are calls that break the schema of the tools."""
FLAWS: dict[Flaw, str] = {
    "unparsable": "a call whose arguments are not JSON",
    "cut-off": "a reply that is cut off",
    "empty": "an empty reply",
    "missing": "a call without its required arguments",
    "mistyped": "a call that gives a number or a list as a string",
    "unknown": "a call of a tool that does not exist",
}


@dataclass(frozen=True)
class Call:
    """The model calls a tool. One that is named is called even if the request does not offer it."""

    tool: str = ANY_TOOL
    args: dict[str, Any] | None = None
    """Arguments that are left out are made up from the tool's schema."""
    result: Any = None
    """What the tool returns. Without it: the `tool-results` setting, or else a made-up value."""
    fails: bool = False
    """The tool raises."""
    replies: tuple["Reply", ...] = ()
    """For `task`: those of the subagent's model."""
    within: str = ""
    """For a subagent that is a graph of the user's: the agent in it whose replies these are. Its nodes then run."""
    is_last: bool = False
    """The conversation ends when the tool is about to run."""
    is_invalid: bool = False
    """The arguments break the schema, so the tool checks them as in a real run."""


@dataclass(frozen=True)
class Reply:
    """One reply of the model. Several calls in it are parallel. When the replies run out, the model answers."""

    calls: tuple[Call, ...] = ()
    text: str | None = None
    """Made up if it is None."""
    flaw: Flaw | None = None
    then_summarized: bool = False
    """Each summarizer that can fire does so before the next request, and keeps only this reply and its results."""


@dataclass(frozen=True)
class Turn:
    message: str = QUESTION
    replies: tuple[Reply, ...] = ()
    summarized: bool = False
    """Each summarizer that can fire does so once in this turn, however short the conversation."""
    thread: int = 0
    """Turns with the same number are one conversation."""
    overlaps: bool = False
    """It runs at the same time as the turn before it: the two take their steps by turns, until they end or pause."""
    person: str = ""
    """Appended to each value of the context and the state that says who the user is."""


@dataclass(frozen=True)
class Script:
    name: str
    turns: tuple[Turn, ...]
    agent: tuple[str, ...] = ()
    """The route, or the end of the route, of the agent whose replies these are. Empty stands for each root agent.

    The user still speaks to its root, which hands each turn down with `task`.
    """
    decision: Decision = "approve"
    context: dict[str, Any] | None = None
    """In place of the target's."""
    state: dict[str, Any] | None = None
    """Passed beside the message of each turn."""
    long_results: bool = False
    """Made-up results fill a page, so that a limit in tokens is reached."""
    history: tuple[str, ...] = ()
    """What the user has asked before the first turn. The thread holds that and the answers, and no hook has seen it."""
    own_limit: bool = False
    """The runs have the target's own recursion limit, which a made-up turn of many calls would exceed."""

    def from_root(self, route: tuple[str, ...], hosts: Container[tuple[str, ...]] = ()) -> "Script":
        """This script as the root's model plays it, for the agent with this route.

        `hosts` are the routes of the graphs on the way that have no model, and run an agent as a node.
        """
        turns = self.turns
        for depth in range(len(route) - 1, 0, -1):
            if route[:depth] in hosts:
                continue
            within = route[depth + 1] if route[: depth + 1] in hosts and route[depth + 1 :] else ""
            handing = Call(DELEGATING_TOOL, {"subagent_type": route[depth]}, within=within)
            calls = [replace(handing, replies=turn.replies) for turn in turns]
            turns = tuple(replace(turn, replies=(Reply((call,)),)) for turn, call in zip(turns, calls, strict=True))
        return replace(self, turns=turns, agent=route[:1])

    @classmethod
    def from_dict(cls, raw: dict[str, Any]) -> "Script":
        turns = tuple(Turn(**turn | {"replies": _replies(turn)}) for turn in raw["turns"])
        return replace(cls(**raw), turns=turns, agent=tuple(raw["agent"]))


def _replies(owner: dict[str, Any]) -> tuple[Reply, ...]:
    return tuple(
        Reply(**reply | {"calls": tuple(Call(**call | {"replies": _replies(call)}) for call in reply["calls"])})
        for reply in owner["replies"]
    )
